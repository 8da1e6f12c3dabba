#pragma once

#include "plugin/device/kernel.hpp"
#include "plugin/device/memory_pool.hpp"
#include "plugin/device/staging.hpp"

namespace gangway {

/// One run of a target region on one device, from its first allocation to its last release. The
/// front end keeps it on the stack of the thread that runs the construct, and passes it to each
/// allocation, copy and launch of that region. Only such calls get the fast path: their uploads may
/// stay in flight until the kernel, and their downloads may be read ahead. Not thread-safe.
struct Region {
  /// Marks the blocks that it allocates. No other library can have learnt their addresses.
  MemoryPool::RegionId id = MemoryPool::new_region_id();
  /// What the region will probably download. Each allocation sets it, and the front end may too.
  DeviceRange results;
  /// Null until the kernel has run.
  Kernel *kernel = nullptr;
  /// The read-ahead buffer holds `results` for as long as this is the device's last write.
  Ticket read_ahead = 0;
  /// What has gone up so far. The summary counts it for the kernel at its launch.
  std::uint64_t bytes_uploaded = 0;
};

/// Whether the work belongs to a region whose kernel is still to come.
inline bool precedes_kernel(const Region *region) {
  return region != nullptr && region->kernel == nullptr;
}

} // namespace gangway
