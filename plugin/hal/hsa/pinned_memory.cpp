#include "plugin/hal/hsa/pinned_memory.hpp"

namespace gangway::hsa {

Result<std::byte *> PinnedMemory::allocate(hsa_amd_memory_pool_t pool, std::size_t bytes,
                                           const void *owner) {
  void *memory = nullptr;
  GANGWAY_TRY(library_.hsa_amd_memory_pool_allocate(pool, bytes, 0, &memory));
  // No GPU reaches a block from the host's pools by default.
  if (Result<> allowed =
          library_.hsa_amd_agents_allow_access(gpus_.size(), gpus_.data(), nullptr, memory);
      !allowed) {
    [[maybe_unused]] const Result<> freed = library_.hsa_amd_memory_pool_free(memory);
    return std::unexpected(std::move(allowed.error()));
  }
  const std::scoped_lock lock(mutex_);
  return blocks_.insert_or_assign(static_cast<std::byte *>(memory), Block{bytes, owner})
      .first->first;
}

Result<> PinnedMemory::release(std::byte *memory) {
  {
    const std::scoped_lock lock(mutex_);
    blocks_.erase(memory);
  }
  return library_.hsa_amd_memory_pool_free(memory);
}

Result<> PinnedMemory::release_all(const void *owner) {
  std::vector<std::byte *> owned;
  std::unique_lock lock(mutex_);
  for (const auto &[start, block] : blocks_)
    if (block.owner == owner)
      owned.push_back(start);
  lock.unlock();
  for (std::byte *const start : owned)
    GANGWAY_TRY(release(start));
  return {};
}

/// With no list of agents it is for every GPU. A copy to one that was left out would fault, since
/// the runtime does not pin again what it knows.
Result<void *> PinnedMemory::lock(void *memory, std::size_t bytes) {
  void *for_gpu = nullptr;
  GANGWAY_TRY(library_.hsa_amd_memory_lock(memory, bytes, nullptr, 0, &for_gpu));
  const std::scoped_lock guard(mutex_);
  locks_.insert_or_assign(static_cast<std::byte *>(memory),
                          Lock{bytes, static_cast<std::byte *>(for_gpu)});
  return for_gpu;
}

/// Several devices may have locked the address. The call does not say which lock it ends, so copies
/// use none of them from now on.
Result<> PinnedMemory::unlock(void *memory) {
  {
    const std::scoped_lock guard(mutex_);
    locks_.erase(static_cast<std::byte *>(memory));
  }
  return library_.hsa_amd_memory_unlock(memory);
}

void *PinnedMemory::address_for_gpu(const void *memory, std::size_t bytes) {
  const auto *const first = static_cast<const std::byte *>(memory);
  const auto find = [&](auto &ranges) {
    const auto after = ranges.upper_bound(first);
    auto *const range = after != ranges.begin() ? &*std::prev(after) : nullptr;
    return range != nullptr &&
                   std::less_equal<>()(first + bytes, range->first + range->second.bytes)
               ? range
               : nullptr;
  };
  const std::scoped_lock guard(mutex_);
  if (const auto *const block = find(blocks_))
    return block->first + (first - block->first);
  const auto *const locked = find(locks_);
  return locked != nullptr ? locked->second.for_gpu + (first - locked->first) : nullptr;
}

} // namespace gangway::hsa
