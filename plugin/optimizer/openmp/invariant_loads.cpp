// GCC gathers a region's variables in one block, and passes its address as a `restrict` pointer. A
// variable whose address the program takes is there by pointer. So only the function itself can
// write to the block while it runs.
#include "plugin/optimizer/ir/data_flow.hpp"
#include "plugin/optimizer/openmp/passes.hpp"

#include <algorithm>

namespace gangway::optimizer {

void mark_invariant_loads(Function &function) {
  const DataFlow data(function);
  const std::vector<Instruction> &entry = function.blocks[0].code;
  const auto parameter = std::ranges::find(entry, "param", &Instruction::opcode);
  if (parameter == entry.end())
    return;
  const auto accesses =
      data.accesses_through(parameter->outputs[0]).value_or(std::vector<Access>());
  std::vector<Access> writes = accesses;
  std::erase_if(writes, [](const Access &each) { return each.instruction->is("ld"); });
  for (const Access &load : accesses)
    if (load.instruction->effect == Effect::reads &&
        std::ranges::none_of(writes, [&](const Access &write) {
          return write.start < load.end && load.start < write.end;
        }))
      load.instruction->effect = Effect::none;
}

} // namespace gangway::optimizer
