#include "plugin/device/pinned_ranges.hpp"

#include <algorithm>
#include <ranges>

namespace gangway::llvm {

LockedMemory::Ranges::iterator LockedMemory::find(std::uintptr_t address, std::uintptr_t beyond) {
  auto range = ranges_.upper_bound(address);
  if (range == ranges_.begin())
    return ranges_.end();
  --range;
  return range->first + range->second.bytes > beyond ? range : ranges_.end();
}

Result<void *> LockedMemory::lock(Device &device, void *memory, std::size_t bytes) {
  const auto begin = reinterpret_cast<std::uintptr_t>(memory);
  const std::scoped_lock lock(mutex_);
  auto found = find(begin + bytes - 1, begin);
  if (found == ranges_.end()) {
    void *pinned = GANGWAY_TRY(device.pin(memory, bytes));
    found = ranges_.emplace(begin, Range{bytes, static_cast<std::byte *>(pinned)}).first;
  }
  auto &[start, range] = *found;
  if (begin < start || begin + bytes > start + range.bytes)
    return nullptr;
  ++range.locks;
  return range.for_device != nullptr ? range.for_device + (begin - start) : memory;
}

Result<bool> LockedMemory::unlock(Device &device, void *memory) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const std::scoped_lock lock(mutex_);
  const auto found = find(address, address);
  if (found == ranges_.end())
    return false;
  if (auto &[start, range] = *found; --range.locks == 0) {
    if (range.for_device != nullptr)
      GANGWAY_TRY(device.unpin(reinterpret_cast<void *>(start)));
    ranges_.erase(found);
  }
  return true;
}

bool LockedMemory::holds(DeviceRange wanted) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(ranges_ | std::views::values, [&](const Range &range) {
    const DevicePointer start{reinterpret_cast<std::uintptr_t>(range.for_device)};
    return range.for_device != nullptr &&
           DeviceRange{start, range.bytes}.holds(wanted.start, wanted.size);
  });
}

} // namespace gangway::llvm
