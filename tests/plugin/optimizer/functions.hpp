/// Small functions for the passes to work on.
#pragma once

#include "plugin/optimizer/ir/data_flow.hpp"
#include "plugin/optimizer/ir/reader.hpp"
#include "plugin/optimizer/ir/writer.hpp"
#include "plugin/optimizer/openmp/passes.hpp"

#include <gmock/gmock.h>

namespace gangway::optimizer {

/// A function of the address `%a` and the numbers `%x` and `%y`.
inline Function function_of(const std::string &body) {
  return read_function(".func f (.reg .u64 %a, .reg .u32 %x, .reg .u32 %y) {"
                       ".reg .pred %p<4>; .reg .u32 %r<10>; .reg .u64 %d<10>; .reg .f64 %f<4>;" +
                       body + "}");
}

/// The same in SSA form, without what is needless.
inline Function cleaned(const std::string &body) {
  Function function = function_of(body);
  PassManager().enter_ssa(function);
  PassManager().clean(function);
  return function;
}

/// Those of the blocks that can be reached, with a space after each, but for parameters and jumps.
inline std::string opcodes_of(const Function &function) {
  std::string opcodes;
  for (const BlockId id : ControlFlow(function).order)
    for_each_in_block(function.blocks[id], [&](const Instruction &each) {
      if (!each.is("param") && !each.is("jump"))
        opcodes += (each.is_guarded() ? "@" : "") + each.opcode + ' ';
    });
  return opcodes;
}

inline std::size_t loops_in(const Function &function) {
  return ControlFlow(function).loops().size();
}

} // namespace gangway::optimizer
