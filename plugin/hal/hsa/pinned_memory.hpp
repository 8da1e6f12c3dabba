#pragma once

#include "plugin/hal/hsa/library.hpp"

#include <map>
#include <mutex>

namespace gangway::hsa {

/// Host memory that every GPU reaches at its own address. One for all of a driver's devices, since
/// a program may allocate a block on one device, and use or free it on another. Thread-safe.
class PinnedMemory {
public:
  /// Both arguments must outlive it, and the list must be complete before the first allocation.
  PinnedMemory(const Library &library, const std::vector<hsa_agent_t> &gpus)
      : library_(library), gpus_(gpus) {}

  /// `owner` only names the block for `release_all`.
  Result<std::byte *> allocate(hsa_amd_memory_pool_t pool, std::size_t bytes, const void *owner);
  Result<> release(std::byte *memory);
  Result<> release_all(const void *owner);
  bool holds(const void *address);

private:
  struct Block {
    std::size_t bytes;
    const void *owner;
  };

  const Library &library_;
  const std::vector<hsa_agent_t> &gpus_;
  std::mutex mutex_;
  std::map<std::byte *, Block, std::less<>> blocks_;
};

} // namespace gangway::hsa
