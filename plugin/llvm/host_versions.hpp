/// Finds out that a program has no host versions of its regions, as `-fopenmp-offload-mandatory`
/// leaves it. No flag marks such a program, but it makes no use of `__tgt_target_kernel`'s result,
/// which tells any other to run the host version. Thread-safe.
#pragma once

#include "plugin/llvm/mapping/items.hpp"

namespace gangway::llvm {

/// Call before a region is handed back to the host. Aborts if its caller would skip it.
///
/// The optimiser drops the result too where a host version does nothing. So it aborts only for a
/// region that has data to write to, in a program or library of which no region uses the result.
void require_host_version(const void *region_id, const Clauses &clauses);

} // namespace gangway::llvm
