#include "plugin/optimizer/ir/data_flow.hpp"
#include "plugin/optimizer/openmp/passes.hpp"

#include <utility>

namespace gangway::optimizer {

void fix_lane_mask(Function &function, Threads threads) {
  // GCC gives the address of the warp's mask a register that serves nothing else.
  RegisterSet addresses(function);
  for_each_instruction(function, [&](const Instruction &instruction) {
    if (instruction.is("mov") && instruction.inputs[0].name == lane_masks)
      addresses.insert(instruction.outputs[0]);
  });
  const Register mask = function.add_register(32);
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    Builder builder{function, id};
    std::vector<Instruction> old = std::exchange(builder.current().code, {});
    if (id == 0)
      builder.copy(mask, integer(threads == Threads::lanes ? -1 : 0));
    for (Instruction &instruction : old) {
      const bool is_at_mask =
          instruction.accesses_memory() && addresses.contains(instruction.inputs[0]);
      if (is_at_mask && instruction.opcode == "ld.shared.u32") {
        builder.copy(instruction.outputs[0], mask);
        continue;
      }
      if (is_at_mask && instruction.is("st"))
        builder.copy(mask, instruction.inputs[1]);
      // `recognize_atomics` needs to know which lanes are in the section, and takes this away.
      if (instruction.calls(take_lock) && instruction.inputs.size() == 1) {
        instruction.opcode += ".u32";
        instruction.inputs.emplace_back(mask);
      }
      builder.current().code.push_back(std::move(instruction));
    }
  }
}

} // namespace gangway::optimizer
