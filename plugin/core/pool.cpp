#include "plugin/core/pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gangway {

std::size_t Pool::capacity_for(std::size_t bytes) const {
  if (bytes > idle_limit_)
    return bytes;
  // Eight sizes to each doubling, so at most an eighth is wasted, and never more than 2 MiB.
  const std::size_t step = std::clamp<std::size_t>(std::bit_floor(bytes) / 8, 256, 2 << 20);
  return (bytes + step - 1) & -step;
}

Pool::Block *Pool::take_filed(std::size_t capacity) {
  // The block that was retired last, so that those which nobody needs grow old.
  auto entry = idle_by_size_.upper_bound(capacity);
  if (entry == idle_by_size_.begin() || std::prev(entry)->first != capacity)
    return nullptr;
  --entry;
  Block &block = *entry->second;
  block.spare_entry = idle_by_size_.extract(entry);
  in_use_.splice(in_use_.end(), idle_, block.place);
  return &block;
}

std::optional<DevicePointer> Pool::reuse(std::size_t bytes) {
  const std::size_t capacity = capacity_for(bytes);
  Block *block = parked_ != nullptr && parked_->capacity == capacity
                     ? std::exchange(parked_, nullptr)
                     : take_filed(capacity);
  if (block == nullptr)
    return std::nullopt;
  block->bytes = bytes;
  idle_bytes_ -= capacity;
  bytes_in_use_ += bytes;
  last_used_ = block;
  return block->start;
}

void Pool::add(DevicePointer start, std::size_t bytes, std::size_t capacity) {
  Block &block = in_use_.emplace_back(start, bytes, capacity);
  block.place = std::prev(in_use_.end());
  block.spare_entry = idle_by_size_.extract(idle_by_size_.emplace(capacity, &block));
  by_address_[start] = &block;
  bytes_in_use_ += bytes;
}

void Pool::count_for_region(DevicePointer start) {
  block_holding(start)->is_for_region = true;
  ++region_blocks_;
}

void Pool::file_parked() {
  Block &block = *std::exchange(parked_, nullptr);
  block.size_entry = idle_by_size_.insert(std::move(block.spare_entry));
  // A block that could never be kept must not push the others out.
  idle_.splice(block.capacity > idle_limit_ ? idle_.begin() : idle_.end(), in_use_, block.place);
}

bool Pool::retire(DevicePointer start) {
  Block *block = block_holding(start);
  if (block == nullptr || block->start != start || block->bytes == 0)
    return false;
  bytes_in_use_ -= std::exchange(block->bytes, 0);
  region_blocks_ -= std::exchange(block->is_for_region, false) ? 1 : 0;
  idle_bytes_ += block->capacity;
  if (parked_ != nullptr)
    file_parked();
  parked_ = block;
  return true;
}

std::optional<DevicePointer> Pool::evict(bool all) {
  if (idle_bytes_ <= (all ? 0 : idle_limit_))
    return std::nullopt;
  if (parked_ != nullptr)
    file_parked();
  last_used_ = nullptr;
  const Block &block = idle_.front();
  const DevicePointer start = block.start;
  idle_bytes_ -= block.capacity;
  idle_by_size_.erase(block.size_entry);
  by_address_.erase(start);
  idle_.pop_front();
  return start;
}

Pool::Block *Pool::search(DevicePointer address) const {
  const auto after = by_address_.upper_bound(address);
  if (after == by_address_.begin() || !std::prev(after)->second->holds(address))
    return nullptr;
  return last_used_ = std::prev(after)->second;
}

Pool::Block *Pool::block_holding(DevicePointer address) const {
  return last_used_ != nullptr && last_used_->holds(address) ? last_used_ : search(address);
}

std::optional<DeviceRange> Pool::find(DevicePointer address) const {
  const Block *block = block_holding(address);
  if (block == nullptr)
    return std::nullopt;
  return DeviceRange{block->start, block->bytes};
}

} // namespace gangway
