#include "plugin/optimizer/ir/data_flow.hpp"
#include "plugin/optimizer/passes/passes.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_set>

namespace gangway::optimizer {
namespace {

/// For each register, those that are live where it is set, or set where it is live.
using Interference = std::vector<std::unordered_set<Register>>;

bool is_copy(const Function &function, const Instruction &instruction) {
  return instruction.is("mov") && !instruction.is_guarded() && instruction.outputs.size() == 1 &&
         instruction.inputs.size() == 1 && instruction.inputs[0].is_register() &&
         function.widths[instruction.outputs[0]] == function.widths[instruction.inputs[0].reg()];
}

Interference interference_of(const Function &function, const ControlFlow &flow,
                             const RegisterSet &wanted) {
  const std::vector<std::vector<Register>> live_at = live_in(function, flow, wanted);
  Interference graph(function.widths.size());
  for (const BlockId id : flow.order) {
    const Block &block = function.blocks[id];
    std::set<Register> live;
    for (const BlockId next : block.successors)
      live.insert(live_at[next].begin(), live_at[next].end());
    const auto step_back = [&](const Instruction &instruction) {
      for (const Register output : instruction.outputs)
        if (wanted.contains(output))
          live.insert(output);
      for (const Register output : instruction.outputs) {
        if (live.erase(output) == 0)
          continue;
        for (const Register other : live)
          if (!is_copy(function, instruction) || instruction.inputs[0].reg() != other) {
            graph[output].insert(other);
            graph[other].insert(output);
          }
      }
      for_each_use(instruction, [&](const Operand &use) {
        if (wanted.contains(use))
          live.insert(use.reg());
      });
    };
    step_back(block.end);
    std::ranges::for_each(std::views::reverse(block.code), step_back);
  }
  return graph;
}

} // namespace

void coalesce(Function &function) {
  struct Copy {
    unsigned depth;
    Register to;
    Register from;
  };
  const ControlFlow flow(function);
  const std::vector<unsigned> depths = flow.loop_depths();
  std::vector<Copy> copies;
  RegisterSet wanted(function);
  for (const BlockId id : flow.order)
    for (const Instruction &instruction : function.blocks[id].code)
      if (is_copy(function, instruction)) {
        copies.emplace_back(depths[id], instruction.outputs[0], instruction.inputs[0].reg());
        wanted.insert(copies.back().to);
        wanted.insert(copies.back().from);
      }
  std::ranges::stable_sort(copies, std::greater(), &Copy::depth);

  Interference graph = interference_of(function, flow, wanted);
  std::vector<Register> merged_into(function.widths.size());
  std::iota(merged_into.begin(), merged_into.end(), 0);
  const auto find = [&](Register each) {
    while (merged_into[each] != each)
      each = merged_into[each] = merged_into[merged_into[each]];
    return each;
  };
  for (const Copy &copy : copies) {
    Register kept = find(copy.to);
    Register dropped = find(copy.from);
    if (kept == dropped || graph[kept].contains(dropped))
      continue;
    if (graph[kept].size() < graph[dropped].size())
      std::swap(kept, dropped);
    merged_into[dropped] = kept;
    for (const Register other : graph[dropped]) {
      graph[kept].insert(other);
      graph[other].erase(dropped);
      graph[other].insert(kept);
    }
  }

  for_each_instruction(function, [&](Instruction &instruction) {
    for_each_use(instruction, [&](Operand &use) { use = find(use.reg()); });
    std::ranges::transform(instruction.outputs, instruction.outputs.begin(), find);
  });
  for (Block &block : function.blocks)
    std::erase_if(block.code, [&](const Instruction &instruction) {
      return is_copy(function, instruction) && instruction.inputs[0] == instruction.outputs[0];
    });
  tidy_blocks(function);
}

} // namespace gangway::optimizer
