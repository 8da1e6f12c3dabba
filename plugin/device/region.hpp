#pragma once

#include "plugin/device/memory_pool.hpp"
#include "plugin/device/staging.hpp"
#include "plugin/hal/backend.hpp"

namespace gangway {

/// A loaded kernel, and what its launches have shown so far. A front end's image owns it, and all
/// threads share it.
struct Kernel {
  std::string name;
  KernelInfo info;
  /// How many more read-ahead copies may go unused before the kernel stops getting them.
  std::atomic<int> read_ahead_credit{2};
  /// Where the small downloads of its last region lay, in a block too large to be read ahead whole.
  /// Guarded by the device's lock.
  struct {
    std::size_t block_size = 0;
    std::size_t offset = 0;
    std::size_t size = 0;
  } last_results;
  /// Launches left for which this kernel is assumed to run beside other work, and so waits for its
  /// uploads first. Guarded by the device's lock.
  int overlap_credit = 2;
};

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
  /// The read-ahead buffer holds this part of `results`, while `read_ahead` is the last write.
  DeviceRange part_read_ahead;
  Ticket read_ahead = 0;
  /// What has gone up so far. The summary counts it for the kernel at its launch.
  std::uint64_t bytes_uploaded = 0;
};

/// Whether the work belongs to a region whose kernel is still to come.
inline bool precedes_kernel(const Region *region) {
  return region != nullptr && region->kernel == nullptr;
}

} // namespace gangway
