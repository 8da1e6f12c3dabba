#include "plugin/device/pinned_ranges.hpp"

#include <algorithm>
#include <ranges>

namespace gangway {

/// Managed memory belongs to one GPU, which the stock runtime leaves current.
static Attachment attachment_for(HostMemory kind) {
  return kind == HostMemory::managed ? Attachment::lasting : Attachment::temporary;
}

Result<std::byte *> PinnedRanges::allocate(std::size_t bytes, HostMemory kind) {
  const auto ask = [&](Backend &backend) {
    return backend.allocate_host(std::max<std::size_t>(bytes, 1), kind);
  };
  return device_.on_backend(Step::allocate, ask, attachment_for(kind));
}

Result<> PinnedRanges::release(std::byte *memory, HostMemory kind) {
  if (device_.backend().is_reset())
    return {};
  const auto ask = [&] { return device_.backend().release_host(memory, kind); };
  return unless_ignored(device_.attached(context_for_release(), ask, attachment_for(kind)));
}

PinnedRanges::Ranges::iterator PinnedRanges::find(std::uintptr_t address, std::uintptr_t beyond) {
  auto range = ranges_.upper_bound(address);
  if (range == ranges_.begin())
    return ranges_.end();
  --range;
  return range->first + range->second.bytes > beyond ? range : ranges_.end();
}

Result<void *> PinnedRanges::lock(void *memory, std::size_t bytes) {
  const auto begin = reinterpret_cast<std::uintptr_t>(memory);
  const std::scoped_lock lock(mutex_);
  auto found = find(begin + bytes - 1, begin);
  if (found == ranges_.end()) {
    // Pinning only makes copies faster, so it may fail.
    void *pinned = GANGWAY_TRY(
        unless_ignored(device_.attached({.step = Step::allocate, .optional = true},
                                        [&] { return device_.backend().pin(memory, bytes); })));
    found = ranges_.emplace(begin, Range{bytes, static_cast<std::byte *>(pinned)}).first;
  }
  auto &[start, range] = *found;
  if (begin < start || begin + bytes > start + range.bytes)
    return nullptr;
  ++range.locks;
  return range.for_device != nullptr ? range.for_device + (begin - start) : memory;
}

Result<bool> PinnedRanges::unlock(void *memory) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const std::scoped_lock lock(mutex_);
  const auto found = find(address, address);
  if (found == ranges_.end())
    return false;
  if (Range &range = found->second; --range.locks == 0) {
    if (range.for_device != nullptr)
      GANGWAY_TRY(unless_ignored(device_.attached(context_for_release(), [&] {
        return device_.backend().unpin(reinterpret_cast<void *>(found->first));
      })));
    ranges_.erase(found);
  }
  return true;
}

bool PinnedRanges::holds(DeviceRange wanted) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(ranges_ | std::views::values, [&](const Range &range) {
    const DevicePointer start{reinterpret_cast<std::uintptr_t>(range.for_device)};
    return range.for_device != nullptr &&
           DeviceRange{start, range.bytes}.holds(wanted.start, wanted.size);
  });
}

} // namespace gangway
