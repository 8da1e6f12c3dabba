#pragma once

#include "plugin/device/device.hpp"

#include <map>

namespace gangway::llvm {

/// The ranges of its own memory that the program has locked for one device. A range stays pinned
/// until each lock of it, or of a part of it, has been undone. Thread-safe.
class LockedMemory {
public:
  /// The device's address for the memory, or the host's if the driver would not pin it. Null if it
  /// lies partly in a locked range.
  Result<void *> lock(Device &device, void *memory, std::size_t bytes);
  /// False if the address lies in no locked range.
  Result<bool> unlock(Device &device, void *memory);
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

  std::mutex mutex_;
  Ranges ranges_;
};

} // namespace gangway::llvm
