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

bool PinnedMemory::holds(const void *address) {
  const std::scoped_lock lock(mutex_);
  const auto after = blocks_.upper_bound(static_cast<const std::byte *>(address));
  return after != blocks_.begin() &&
         std::less<>()(static_cast<const std::byte *>(address),
                       std::prev(after)->first + std::prev(after)->second.bytes);
}

} // namespace gangway::hsa
