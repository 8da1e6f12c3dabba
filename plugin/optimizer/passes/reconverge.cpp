// Lanes that diverge at a branch meet again where its two ways must meet. GCC often copies a loop's
// test into both ways, as in a binary search. They then meet only after the loop, and the lanes run
// the rest of it apart.
#include "plugin/optimizer/ir/control_flow.hpp"
#include "plugin/optimizer/passes/passes.hpp"

#include <algorithm>
#include <ranges>

namespace gangway::optimizer {
namespace {

/// Each costs a new analysis of the function.
constexpr std::size_t most_loops = 32;

bool diverges(const Function &function, const Loop &loop, const RootedGraph &backwards) {
  return std::ranges::any_of(loop.blocks, [&](BlockId id) {
    const Block &block = function.blocks[id];
    const BlockId meeting = backwards.dominator[id];
    return block.successors.size() == 2 && !loop.is_left_from(block) &&
           (meeting == function.blocks.size() || !loop.contains(meeting));
  });
}

/// Each way to the header or out of the loop leads to one new block, and leaves its number for it.
void add_single_latch(Function &function, const Loop &loop) {
  const Register way = function.add_register(32);
  const BlockId latch = function.add_block();
  std::vector<BlockId> targets{loop.header};
  const auto ends_iteration = [&](BlockId next) {
    return next == loop.header || !loop.contains(next);
  };
  const auto number_of = [&](BlockId target) {
    if (std::ranges::count(targets, target) == 0)
      targets.push_back(target);
    return integer(std::ranges::find(targets, target) - targets.begin());
  };
  for (const BlockId id : loop.blocks) {
    Block &block = function.blocks[id];
    if (block.successors.size() == 2 && std::ranges::all_of(block.successors, ends_iteration)) {
      Builder{function, id}.emit(
          "selp.b32", {way},
          {number_of(block.successors[0]), number_of(block.successors[1]), block.end.inputs[0]});
      block.jump_to(latch);
      continue;
    }
    for (BlockId &next : block.successors)
      if (ends_iteration(next)) {
        Builder edge{function, function.add_block()};
        edge.copy(way, number_of(next));
        edge.current().jump_to(latch);
        next = edge.block;
      }
  }
  Builder builder{function, latch};
  for (std::int64_t number = 0; number + 1 < std::ssize(targets); ++number)
    builder.leave_if(builder.value("setp.eq.u32", 1, {way, integer(number)}), targets[number]);
  builder.current().jump_to(targets.back());
}

} // namespace

void reconverge(Function &function) {
  for (std::set<BlockId> done; done.size() < most_loops;) {
    const ControlFlow flow(function);
    const RootedGraph backwards = post_dominators(function, flow);
    const std::vector<Loop> loops = flow.loops();
    const auto inner_first = std::views::reverse(loops);
    const auto loop = std::ranges::find_if(inner_first, [&](const Loop &each) {
      return !done.contains(each.header) && diverges(function, each, backwards);
    });
    if (loop == inner_first.end())
      return;
    done.insert(loop->header);
    add_single_latch(function, *loop);
  }
}

} // namespace gangway::optimizer
