#pragma once

#include "plugin/optimizer/ir/data_flow.hpp"

namespace gangway::optimizer {

/// How a static schedule without a chunk size divides N iterations among T threads or teams. For
/// number t, with `q = N / T` and `r = N % T`: if `t < r`, q grows by 1 and r becomes 0. The chunk
/// has q iterations, and starts at `q * t + r`. Plain values.
struct Partition {
  struct Division {
    Register quotient = 0;
    Register remainder = 0;
    /// N.
    Operand iterations;
    /// Such as `s32`.
    std::string type;
  };

  /// One for each loop.
  std::vector<Division> divisions;
  /// The registers that hold t.
  std::vector<Register> numbers;
};

/// For a function in SSA form, which gets T and t from the routines of these names. Empty if it
/// uses either for anything else.
std::optional<Partition> find_partition(const Function &function, const DataFlow &data,
                                        std::string_view count_routine,
                                        std::string_view number_routine);

/// The loops in which a thread works through its chunks.
struct ChunkLoops {
  ChunkLoops(const Function &function, const DataFlow &data, const Partition &partition);

  ControlFlow flow;
  /// The registers that follow from where the chunk starts.
  RegisterSet placed;
  /// Those that arithmetic derives from its size, other than by way of its start.
  RegisterSet sized;
  /// The loops whose end depends on the size, with the loops over rows around them, and the others.
  std::vector<Loop> loops;
  std::vector<Loop> other_loops;
  /// The blocks of the innermost of `loops`, which run once for each iteration or more often.
  BlockSet in_iteration;
  /// The blocks from which a thread can still get to a division.
  BlockSet before_division;
  /// Those from which it can return. What can't, such as `stop`, happens once.
  BlockSet can_return;
};

} // namespace gangway::optimizer
