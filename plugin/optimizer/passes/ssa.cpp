#include "plugin/optimizer/ir/data_flow.hpp"
#include "plugin/optimizer/passes/passes.hpp"

#include <utility>

namespace gangway::optimizer {
namespace {

/// Those that are set more than once, or that some use can be reached without.
RegisterSet registers_to_rename(const Function &function, const ControlFlow &flow) {
  RegisterSet defined(function);
  RegisterSet renamed(function);
  for_each_instruction(function, [&](const Instruction &instruction) {
    for (const Register output : instruction.outputs)
      if (!defined.insert(output))
        renamed.insert(output);
  });
  const std::vector<std::vector<Register>> live = live_in(function, flow, defined);
  for (const Register early : live[0])
    renamed.insert(early);
  return renamed;
}

} // namespace

// Each join gets a phi for every such register that is live there. `simplify` drops the needless
// ones. The old register, which nothing sets any more, stands for an undefined value.
void to_ssa(Function &function) {
  tidy_blocks(function);
  function.named.clear();
  const ControlFlow flow(function);
  const RegisterSet renamed = registers_to_rename(function, flow);
  const std::vector<std::vector<Register>> live = live_in(function, flow, renamed);
  std::vector<Register> current(function.widths.size());

  // For each block, what stands for each of its live registers at its start.
  std::vector<std::vector<Register>> incoming = live;
  std::vector<std::vector<Instruction>> phis(function.blocks.size());
  for (const BlockId id : flow.order)
    if (flow.predecessors[id].size() > 1)
      for (Register &each : incoming[id]) {
        each = function.add_register(function.widths[each]);
        phis[id].push_back(make("phi", {each}, {}));
      }

  for (const BlockId id : flow.order) {
    for (std::size_t index = 0; index < live[id].size(); ++index)
      current[live[id][index]] = incoming[id][index];
    for_each_in_block(function.blocks[id], [&](Instruction &instruction) {
      for_each_use(instruction, [&](Operand &use) {
        if (renamed.contains(use))
          use = current[use.reg()];
      });
      for (Register &output : instruction.outputs)
        if (const Register old = output; renamed.contains(old))
          output = current[old] = function.add_register(function.widths[old]);
    });
    for (const BlockId next : function.blocks[id].successors)
      for (std::size_t index = 0; index < live[next].size(); ++index) {
        const Register outgoing = current[live[next][index]];
        if (phis[next].empty()) {
          incoming[next][index] = outgoing;
        } else {
          phis[next][index].inputs.emplace_back(outgoing);
          phis[next][index].sources.push_back(id);
        }
      }
  }
  for (const BlockId id : flow.order) {
    std::vector<Instruction> &code = function.blocks[id].code;
    code.insert(code.begin(), std::move_iterator(phis[id].begin()),
                std::move_iterator(phis[id].end()));
  }
}

// Each phi gets a register of its own, so the copies can come in any order, and on any edge.
void remove_phis(Function &function) {
  // A copy for one way of a branch would otherwise be made on both.
  split_edges_to_phis(function);
  RegisterSet defined(function);
  for_each_instruction(function, [&](const Instruction &instruction) {
    for (const Register output : instruction.outputs)
      defined.insert(output);
  });
  for (Block &block : function.blocks)
    for (std::size_t at = 0; at < block.code.size() && block.code[at].is("phi"); ++at) {
      const Register output = block.code[at].outputs[0];
      const Register carrier = function.add_register(function.widths[output]);
      const Instruction phi = std::exchange(
          block.code[at], make("mov." + untyped(function.widths[output]), {output}, {carrier}));
      for (std::size_t index = 0; index < phi.inputs.size(); ++index)
        if (!phi.inputs[index].is_register() || defined.contains(phi.inputs[index]))
          Builder{function, phi.sources[index]}.copy(carrier, phi.inputs[index]);
    }
}

} // namespace gangway::optimizer
