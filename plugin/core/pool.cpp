#include "plugin/core/pool.hpp"

#include <algorithm>
#include <bit>

namespace gangway {

std::size_t Pool::capacity_for(std::size_t bytes) const {
  if (bytes > idle_limit_)
    return bytes;
  // Eight sizes to each doubling, so at most an eighth is wasted, and never more than 2 MiB.
  const std::size_t step = std::clamp<std::size_t>(std::bit_floor(bytes) / 8, 256, 2 << 20);
  return (bytes + step - 1) / step * step;
}

std::optional<DevicePointer> Pool::reuse(std::size_t bytes) {
  const std::size_t capacity = capacity_for(bytes);
  // The block that was retired last, so that those which nobody needs grow old.
  auto entry = idle_by_size_.upper_bound(capacity);
  if (entry == idle_by_size_.begin() || std::prev(entry)->first != capacity)
    return std::nullopt;
  --entry;
  Block &block = *entry->second;
  block.spare_entry = idle_by_size_.extract(entry);
  block.bytes = bytes;
  in_use_.splice(in_use_.end(), idle_, block.place);
  idle_bytes_ -= capacity;
  bytes_in_use_ += bytes;
  return block.start;
}

void Pool::add(DevicePointer start, std::size_t bytes, std::size_t capacity) {
  Block &block = in_use_.emplace_back(start, bytes, capacity);
  block.place = std::prev(in_use_.end());
  block.spare_entry = idle_by_size_.extract(idle_by_size_.emplace(capacity, &block));
  by_address_[start] = &block;
  bytes_in_use_ += bytes;
}

bool Pool::retire(DevicePointer start) {
  const auto found = by_address_.find(start);
  if (found == by_address_.end() || found->second->bytes == 0)
    return false;
  Block &block = *found->second;
  bytes_in_use_ -= block.bytes;
  idle_bytes_ += block.capacity;
  block.bytes = 0;
  block.size_entry = idle_by_size_.insert(std::move(block.spare_entry));
  // A block that could never be kept must not push the others out.
  idle_.splice(block.capacity > idle_limit_ ? idle_.begin() : idle_.end(), in_use_, block.place);
  return true;
}

std::optional<DevicePointer> Pool::evict(bool all) {
  if (idle_bytes_ <= (all ? 0 : idle_limit_))
    return std::nullopt;
  const Block &block = idle_.front();
  const DevicePointer start = block.start;
  idle_bytes_ -= block.capacity;
  idle_by_size_.erase(block.size_entry);
  by_address_.erase(start);
  idle_.pop_front();
  return start;
}

std::optional<DeviceRange> Pool::find(DevicePointer address) const {
  const auto after = by_address_.upper_bound(address);
  if (after == by_address_.begin())
    return std::nullopt;
  const Block &block = *std::prev(after)->second;
  if (!DeviceRange{block.start, block.capacity}.holds(address, 1))
    return std::nullopt;
  return DeviceRange{block.start, block.bytes};
}

} // namespace gangway
