#include "plugin/optimizer/ir/control_flow.hpp"
#include "plugin/optimizer/openmp/passes.hpp"

#include <algorithm>
#include <ranges>

namespace gangway::optimizer {

void drop_final_barrier(Function &function) {
  const auto is_barrier = [](const Instruction &each) { return each.calls("GOMP_barrier"); };
  const ControlFlow flow(function);
  // Nothing happens between the block's start and the return.
  BlockSet is_idle(function.blocks.size());
  for (const BlockId id : std::views::reverse(flow.order)) {
    const Block &block = function.blocks[id];
    bool is_at_end =
        std::ranges::all_of(block.successors, [&](BlockId next) { return bool(is_idle[next]); });
    for (const Instruction &each : std::views::reverse(block.code)) {
      if (is_barrier(each) && !is_at_end)
        return;
      is_at_end = is_at_end && each.effect == Effect::none;
    }
    is_idle[id] = is_at_end;
  }
  for (Block &block : function.blocks)
    std::erase_if(block.code, is_barrier);
}

} // namespace gangway::optimizer
