// Everything is dead until an effect needs it. A branch is needed where it decides whether a needed
// block runs, and any other becomes a jump to where its two ways meet.
#include "plugin/optimizer/ir/data_flow.hpp"
#include "plugin/optimizer/passes/passes.hpp"

#include <algorithm>
#include <unordered_set>

namespace gangway::optimizer {
namespace {

class Marker {
public:
  explicit Marker(Function &function)
      : function_(function), flow_(function), data_(function),
        finish_(static_cast<BlockId>(function.blocks.size())),
        backwards_(post_dominators(function, flow_)), deciders_(finish_), is_needed_(finish_),
        used_(function) {
    for (const BlockId id : flow_.order)
      for (BlockId node : function.blocks[id].successors)
        for (; node != backwards_.dominator[id] && node != finish_;
             node = backwards_.dominator[node])
          deciders_[node].push_back(id);
  }

  void mark() {
    for (const BlockId id : flow_.order) {
      Block &block = function_.blocks[id];
      for (Instruction &instruction : block.code)
        if (instruction.effect == Effect::writes)
          need(instruction, id);
      if (block.successors.empty() || backwards_.dominator[id] == finish_)
        need(block.end, id);
    }
    for (const Loop &loop : flow_.loops())
      if (std::ranges::any_of(loop.blocks, [&](BlockId id) { return loads(id); }))
        for (const BlockId id : loop.blocks)
          if (loop.is_left_from(function_.blocks[id]))
            need(function_.blocks[id].end, id);

    while (!open_.empty()) {
      const auto [instruction, id] = open_.back();
      open_.pop_back();
      for_each_use(*instruction, [&](const Operand &use) {
        if (used_.insert(use.reg()) && data_.definition(use) != nullptr)
          need(*data_.definition(use), data_.block_of(use));
      });
      for (const BlockId source : instruction->sources)
        need(function_.blocks[source].end, source);
      if (!is_needed_[id])
        for (const BlockId decider : deciders_[id])
          need(function_.blocks[decider].end, decider);
      is_needed_[id] = true;
    }
  }

  void sweep() {
    for (const BlockId id : flow_.order) {
      Block &block = function_.blocks[id];
      if (block.end.is("branch") && !needed_.contains(&block.end))
        block.jump_to(backwards_.dominator[id]);
      std::vector<Instruction> kept;
      for (Instruction &instruction : block.code) {
        if (instruction.is("update") && !instruction.outputs.empty() &&
            !used_.contains(instruction.outputs[0]))
          instruction.outputs.clear();
        if (needed_.contains(&instruction) || instruction.is("probe"))
          kept.push_back(std::move(instruction));
      }
      block.code = std::move(kept);
    }
  }

private:
  bool loads(BlockId id) const {
    return std::ranges::count(function_.blocks[id].code, Effect::reads, &Instruction::effect) != 0;
  }

  void need(Instruction &instruction, BlockId id) {
    if (needed_.insert(&instruction).second)
      open_.emplace_back(&instruction, id);
  }

  Function &function_;
  const ControlFlow flow_;
  const DataFlow data_;
  const BlockId finish_;
  const RootedGraph backwards_;
  /// For each block, those whose branches decide whether it runs.
  Edges deciders_;
  BlockSet is_needed_;
  RegisterSet used_;
  std::unordered_set<const Instruction *> needed_;
  std::vector<DataFlow::Site> open_;
};

} // namespace

void remove_dead_code(Function &function) {
  // A phi needs the blocks that it comes from, but not their branches.
  split_edges_to_phis(function);
  Marker marker(function);
  marker.mark();
  marker.sweep();
  tidy_blocks(function);
}

} // namespace gangway::optimizer
