#include "plugin/device/memory_pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gangway {
namespace {

constexpr std::size_t alignment = 256;

std::size_t rounded_up(std::size_t bytes, std::size_t step) { return (bytes + step - 1) & -step; }

std::size_t rounding_of(std::size_t bytes, std::size_t capacity) {
  return (capacity - bytes) & -alignment;
}

} // namespace

std::size_t MemoryPool::capacity_for(std::size_t bytes, RegionId region) const {
  if (bytes > idle_limit_)
    return bytes;
  // Eight sizes to each doubling, so at most an eighth is wasted.
  const std::size_t rounded =
      rounded_up(bytes, std::clamp(std::bit_floor(bytes) / 8, alignment, most_rounding / 2));
  return region != 0 && region != loan &&
                 rounding_in_use_ + rounding_of(bytes, rounded) <= most_rounding
             ? rounded
             : rounded_up(bytes, alignment);
}

void MemoryPool::begin_use(Block &block, std::size_t bytes, RegionId region) {
  block.bytes = bytes;
  block.region = region;
  bytes_in_use_ += bytes;
  rounding_in_use_ += rounding_of(bytes, block.capacity);
  lasting_blocks_ += region == 0 ? 1 : 0;
}

void MemoryPool::end_use(Block &block) {
  rounding_in_use_ -= rounding_of(block.bytes, block.capacity);
  bytes_in_use_ -= std::exchange(block.bytes, 0);
  lasting_blocks_ -= block.region == 0 ? 1 : 0;
}

std::optional<DevicePointer> MemoryPool::reuse(std::size_t bytes, RegionId region) {
  const std::size_t capacity = capacity_for(bytes, region);
  // The block that was retired last, so that those which nobody needs grow old.
  const auto after = idle_by_size_.upper_bound(capacity);
  if (after == idle_by_size_.begin() || std::prev(after)->first != capacity)
    return std::nullopt;
  Block &block = *std::prev(after)->second;
  block.spare_entry = idle_by_size_.extract(std::prev(after));
  in_use_.splice(in_use_.end(), idle_, block.place);
  idle_bytes_ -= capacity;
  begin_use(block, bytes, region);
  return block.start;
}

void MemoryPool::add(DevicePointer start, std::size_t bytes, std::size_t capacity,
                     RegionId region) {
  Block &block = in_use_.emplace_back(start, bytes, capacity);
  block.place = std::prev(in_use_.end());
  block.spare_entry = idle_by_size_.extract(idle_by_size_.emplace(capacity, &block));
  by_address_[start] = &block;
  lowest_ = std::min(lowest_.load(), start);
  end_ = std::max(end_.load(), start + capacity);
  begin_use(block, bytes, region);
}

std::optional<MemoryPool::Use> MemoryPool::use_of(DevicePointer start) const {
  const Block *block = block_holding(start);
  if (block == nullptr || block->start != start || block->bytes == 0)
    return std::nullopt;
  return Use{block->bytes, block->region};
}

void MemoryPool::make_idle(Block &block) {
  idle_bytes_ += block.capacity;
  block.size_entry = idle_by_size_.insert(std::move(block.spare_entry));
  // A block that could never be kept must not push the others out.
  idle_.splice(block.capacity > idle_limit_ ? idle_.begin() : idle_.end(), in_use_, block.place);
}

bool MemoryPool::retire(DevicePointer start) {
  if (!use_of(start))
    return false;
  Block &block = *block_holding(start);
  end_use(block);
  make_idle(block);
  return true;
}

void MemoryPool::quarantine(DevicePointer start) {
  Block &block = *quarantined_.emplace_back(block_holding(start));
  end_use(block);
  quarantined_bytes_ += block.capacity;
  ++quarantine_count_;
}

void MemoryPool::end_quarantine(std::uint64_t count) {
  for (; quarantine_count_ - quarantined_.size() < count; quarantined_.pop_front()) {
    quarantined_bytes_ -= quarantined_.front()->capacity;
    make_idle(*quarantined_.front());
  }
}

std::optional<DevicePointer> MemoryPool::evict(bool all) {
  if (all ? idle_bytes_ == 0 : !is_over_limit())
    return std::nullopt;
  const Block &block = idle_.front();
  const DevicePointer start = block.start;
  idle_bytes_ -= block.capacity;
  idle_by_size_.erase(block.size_entry);
  by_address_.erase(start);
  idle_.pop_front();
  return start;
}

MemoryPool::Block *MemoryPool::block_holding(DevicePointer address) const {
  const auto after = by_address_.upper_bound(address);
  Block *const block = after != by_address_.begin() ? std::prev(after)->second : nullptr;
  return block != nullptr && block->holds(address) ? block : nullptr;
}

std::optional<DeviceRange> MemoryPool::find(DevicePointer address) const {
  const Block *block = block_holding(address);
  return block != nullptr ? std::optional(DeviceRange{block->start, block->bytes}) : std::nullopt;
}

} // namespace gangway
