/// The passes that know nothing of OpenMP. Each has a file of its name, and changes only what it is
/// given.
#pragma once

#include "plugin/optimizer/ir/program.hpp"

#include <functional>

namespace gangway::optimizer {

// On a program.

/// Joins an image's texts. A name that several of them define for themselves gets a suffix in all
/// but one: a visible function keeps its name, and otherwise the first does. Throws BadCode.
Program link(std::span<const std::string_view> texts);

/// Drops what neither a kernel nor one of `kept` reaches.
void prune(Program &program, std::span<const std::string> kept);

/// A multiprocessor's 65,536 registers then hold 32 warps.
inline constexpr int register_cap = 64;
/// Limits those of the kernels to `register_cap` that call nothing through a pointer. Only an
/// option of the driver's can limit the others.
void cap_registers(Program &program, std::span<const std::string> kernels);

// On a function that is not in SSA form.

/// Gives each register one definition.
void to_ssa(Function &function);

/// Replaces each call for which `body_for` gives a function. That function has no variables.
void inline_calls(Function &function,
                  const std::function<const Function *(const Instruction &call)> &body_for);

/// Makes the lanes of a warp meet at the end of each iteration, in loops where they would not.
void reconverge(Function &function);

/// Gives the two ends of a copy one register wherever it can, and drops those copies.
void coalesce(Function &function);

// On a function in SSA form.

/// Turns phis into copies. Every other instruction keeps its place and its registers.
void remove_phis(Function &function);

/// Folds constants and branches, and computes equal values once.
void simplify(Function &function);

/// Drops what has no effect, whole loops included. A loop that loads is kept, since it may be
/// waiting for another thread.
void remove_dead_code(Function &function);

/// Moves what does not change out of the loop with this header. That includes the loads with which
/// every iteration begins, so the iterations must be independent, as threads are.
void hoist(Function &function, BlockId header);

} // namespace gangway::optimizer
