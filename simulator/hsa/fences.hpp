/// Whether fences have made a write visible to a reader. The software device has no caches, so it
/// reports a read that could have got stale data. The driver's lock guards its records, which it
/// keeps by the allocation.
#pragma once

#include "simulator/hsa/driver.hpp"

namespace gangway::simulator::hsa {

/// A packet's fences, before and after its work.
void acquire(Driver &driver, Agent &gpu, unsigned scope);
void release(Driver &driver, Agent &gpu, unsigned scope);

struct Reader {
  const Agent &gpu;
  LogicalTime started;
  /// The widest acquire since the host could last have learnt that the queue was idle. The host's
  /// writes can't be seen, so they are taken to come just before that.
  unsigned scope_since_host;
};

/// These give a clause that names the missing fence, or nothing.
std::string fence_missing_for_kernel(const Block &block, const Reader &reader);
std::string fence_missing_for_copy(const Block &block);

} // namespace gangway::simulator::hsa
