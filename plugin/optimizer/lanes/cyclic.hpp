/// Puts neighbouring lanes on neighbouring iterations. Where the program leaves the number of
/// threads open, there may as well be one for each iteration, and a lane may run several of them in
/// turn. So the code from the partition on is copied into a loop, with a chunk of 1. `simplify`
/// then finds that GCC's own loop never repeats.
#pragma once

#include "plugin/optimizer/ir/program.hpp"
#include "plugin/optimizer/lanes/partition.hpp"
#include "plugin/optimizer/openmp/obstacles.hpp"

namespace gangway::optimizer {

/// The registers and the block with which a parallel region's lanes begin and end.
struct LaneFrame {
  /// The lane's number in its team, and the team's number of lanes.
  Register number = 0;
  Register count = 0;
  /// The most threads that the program allows, or 0.
  Register bound = 0;
  BlockId finish = 0;
};

struct CyclicPlan {
  /// In a collapsed `simd` loop, `min(iterations left in the chunk, those left in the row)`.
  struct RowLength {
    Register output = 0;
    /// The index of the first of those two among the inputs.
    int chunk_side = 0;
  };

  Partition::Division division;
  std::vector<Register> numbers;
  /// The operands of the subtraction that gives the iterations, if there is one.
  std::optional<std::pair<Operand, Operand>> end_and_start;
  std::vector<RowLength> row_lengths;
  /// Those that are signed, and so not known to be that. None may stay in a loop.
  std::vector<Register> other_minimums;
};

/// For a parallel region in SSA form. `looping_callees` may take any length of time.
Eligible<CyclicPlan> plan_cyclic(const Function &function, const DataFlow &data,
                                 const Partition &partition, const ChunkLoops &chunks,
                                 const Names &looping_callees);

/// Not in SSA form. The old code stays, for a bound on the threads. Gives the new loop's header.
BlockId add_cyclic_loop(Function &function, const CyclicPlan &plan, const LaneFrame &lanes);

/// In SSA form, once it is simplified: drops the probes that `add_cyclic_loop` has left. False if
/// each iteration would still step through all the rows after its own.
bool settle_cyclic_loop(Function &function, BlockId header);

} // namespace gangway::optimizer
