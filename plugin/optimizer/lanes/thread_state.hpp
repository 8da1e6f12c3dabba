/// Whether a parallel region could tell that it has more threads than under libgomp, though it uses
/// their numbers only to divide its loops. All take a function in SSA form.
#pragma once

#include "plugin/optimizer/ir/program.hpp"
#include "plugin/optimizer/lanes/merges.hpp"
#include "plugin/optimizer/lanes/partition.hpp"

namespace gangway::optimizer {

/// Whether a thread without iterations leaves a trace, by which the threads can be counted.
bool can_count_threads(Function function, const Partition &partition);

/// Whether a thread, once for its chunk, does an atomic operation that is no merge, or calls one of
/// `counting_callees`. A copy that GCC has made of the loop's body does not count.
bool counts_chunks(const Function &function, const ChunkLoops &chunks,
                   const std::vector<Merge> &merges, const Names &counting_callees);

/// Whether a thread's iteration can depend on its earlier ones, as through a `firstprivate` seed or
/// cursor. A reduction's own copy does not count.
bool carries_state(const Function &function, const DataFlow &data, const ChunkLoops &chunks);

} // namespace gangway::optimizer
