/// The updates with which each thread of a parallel region ends, as for a reduction. No thread can
/// tell if they all come after the last thread's other work, so a warp may make one of all of its.
#pragma once

#include "plugin/optimizer/ir/data_flow.hpp"

namespace gangway::optimizer {

struct Merge {
  BlockId block = 0;
  std::size_t index = 0;
  /// The instructions that compute its address, which is the same for all threads.
  std::vector<Instruction> address;
};

/// For a function in SSA form. They are in the order in which a thread makes them.
std::vector<Merge> find_merges(const Function &function, const DataFlow &data);

/// Not in SSA form, and before any instruction has moved: each lane gathers its operands in a
/// register. `start` gets the code that sets those up, and `finish` that which updates.
void defer_merges(const std::vector<Merge> &merges, Builder &start, Builder &finish);

} // namespace gangway::optimizer
