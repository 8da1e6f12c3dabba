/// What kernels have executed, for GANGWAY_SIM_CALL_COUNTS. docs/software-device.md defines each
/// count.
#pragma once

#include <atomic>
#include <cstdint>

namespace gangway::simulator {

template <class Count>
struct BasicExecutionCounts {
  Count warp_instructions{0};
  Count memory_sectors{0};
  Count device_mallocs{0};
  Count system_fences{0};

  void add(const BasicExecutionCounts<std::uint64_t> &more) {
    warp_instructions += more.warp_instructions;
    memory_sectors += more.memory_sectors;
    device_mallocs += more.device_mallocs;
    system_fences += more.system_fences;
  }
};

/// The counts of one team, which owns them. Not thread-safe.
using ExecutionCounts = BasicExecutionCounts<std::uint64_t>;
/// The sums over all of a driver's teams. Owned by the driver. Thread-safe.
using ExecutionTotals = BasicExecutionCounts<std::atomic<std::uint64_t>>;

} // namespace gangway::simulator
