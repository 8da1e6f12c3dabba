#pragma once

#include "plugin/device/device_context.hpp"
#include <map>

namespace gangway {

/// Host memory that one device can reach: blocks from the driver, and ranges of its own memory that
/// the program has locked. Owned by the Device. Thread-safe.
class PinnedRanges {
public:
  explicit PinnedRanges(DeviceContext &device) : device_(device) {}

  Result<std::byte *> allocate(std::size_t bytes, HostMemory kind = HostMemory::pinned);
  Result<> release(std::byte *memory, HostMemory kind = HostMemory::pinned);

  /// A range stays pinned until each lock of it, or of a part of it, has been undone. Gives
  /// the device's address for the memory, or the host's if the driver would not pin it. Null if it
  /// lies partly in a locked range.
  Result<void *> lock(void *memory, std::size_t bytes);
  /// False if the address lies in no locked range.
  Result<bool> unlock(void *memory);
  /// Whether the range lies in pinned memory, by the device's addresses for that.
  bool holds(DeviceRange wanted);

private:
  struct Range {
    std::size_t bytes;
    /// Null if it is not pinned.
    std::byte *for_device;
    std::size_t locks = 0;
  };
  using Ranges = std::map<std::uintptr_t, Range>;

  /// The last range that starts at or before the address, if it reaches past `beyond`.
  Ranges::iterator find(std::uintptr_t address, std::uintptr_t beyond);

  DeviceContext &device_;
  std::mutex mutex_;
  Ranges ranges_;
};

} // namespace gangway
