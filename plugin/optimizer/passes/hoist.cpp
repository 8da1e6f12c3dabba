#include "plugin/optimizer/ir/data_flow.hpp"
#include "plugin/optimizer/passes/passes.hpp"

#include <algorithm>

namespace gangway::optimizer {
namespace {

/// The registers from which arithmetic leads to a branch of the loop.
RegisterSet deciding_registers(Function &function, const Loop &loop) {
  const DataFlow data(function);
  RegisterSet found(function);
  std::vector<Operand> open;
  for (const BlockId id : loop.blocks)
    std::ranges::copy(function.blocks[id].end.inputs, std::back_inserter(open));
  while (!open.empty()) {
    const Operand value = open.back();
    open.pop_back();
    if (const Instruction *const source = data.definition(value);
        source != nullptr && found.insert(value.reg()) && source->effect == Effect::none)
      open.insert(open.end(), source->inputs.begin(), source->inputs.end());
  }
  return found;
}

} // namespace

void hoist(Function &function, BlockId header) {
  const ControlFlow flow(function);
  const std::vector<Loop> loops = flow.loops();
  const auto loop = std::ranges::find(loops, header, &Loop::header);
  if (loop == loops.end())
    return;
  std::vector<BlockId> entries;
  std::vector<BlockId> latches;
  for (const BlockId predecessor : flow.predecessors[header])
    (loop->contains(predecessor) ? latches : entries).push_back(predecessor);
  if (entries.size() != 1 ||
      !std::ranges::all_of(loop->blocks, [&](BlockId id) { return flow.dominates(header, id); }))
    return;

  RegisterSet set_inside(function);
  RegisterSet hoisted(function);
  for (const BlockId id : loop->blocks)
    for (const Instruction &instruction : function.blocks[id].code)
      for (const Register output : instruction.outputs)
        set_inside.insert(output);

  // Such a load may be of a flag by which one iteration tells the later ones to give up.
  const RegisterSet deciding = deciding_registers(function, *loop);
  Block preheader;
  // No way from the header to the block's end has written anything, or can have left the loop.
  BlockSet ends_clean(function.blocks.size());
  for (const BlockId id : loop->blocks) {
    bool is_clean = id == header || std::ranges::all_of(flow.predecessors[id], [&](BlockId from) {
                      return bool(ends_clean[from]);
                    });
    const bool always_runs =
        std::ranges::all_of(latches, [&](BlockId latch) { return flow.dominates(id, latch); });
    Block &block = function.blocks[id];
    std::vector<Instruction> staying;
    for (Instruction &instruction : block.code) {
      is_clean = is_clean && instruction.effect != Effect::writes;
      const bool may_fail =
          instruction.effect != Effect::none || instruction.is("div") || instruction.is("rem");
      bool can_move =
          !instruction.is("phi") && !instruction.outputs.empty() &&
          (!may_fail || (is_clean && always_runs)) &&
          (instruction.effect == Effect::none || !deciding.contains(instruction.outputs[0]));
      for_each_use(instruction, [&](const Operand &use) {
        can_move = can_move && (!set_inside.contains(use) || hoisted.contains(use));
      });
      if (can_move)
        for (const Register output : instruction.outputs)
          hoisted.insert(output);
      (can_move ? preheader.code : staying).push_back(std::move(instruction));
    }
    block.code = std::move(staying);
    ends_clean[id] = is_clean && !loop->is_left_from(block);
  }

  const BlockId added = function.add_block();
  function.blocks[added] = std::move(preheader);
  function.blocks[added].jump_to(header);
  std::ranges::replace(function.blocks[entries[0]].successors, header, added);
  for (Instruction &phi : function.blocks[header].code)
    std::ranges::replace(phi.sources, entries[0], added);
}

} // namespace gangway::optimizer
