#pragma once

#include "plugin/hal/hsa/library.hpp"

#include <map>
#include <mutex>

namespace gangway::hsa {

/// Host memory that every GPU reaches: blocks, at their own addresses, and locked ranges of the
/// program's. One for all of a driver's devices, since a program may allocate a block on one
/// device, and use or free it on another. Thread-safe.
class PinnedMemory {
public:
  /// Both arguments must outlive it, and the list must be complete before the first allocation.
  PinnedMemory(const Library &library, const std::vector<hsa_agent_t> &gpus)
      : library_(library), gpus_(gpus) {}

  /// `owner` only names the block for `release_all`.
  Result<std::byte *> allocate(hsa_amd_memory_pool_t pool, std::size_t bytes, const void *owner);
  Result<> release(std::byte *memory);
  Result<> release_all(const void *owner);
  /// Gives the GPUs' address for the range.
  Result<void *> lock(void *memory, std::size_t bytes);
  Result<> unlock(void *memory);
  /// Null unless all of the range lies in one block or lock.
  void *address_for_gpu(const void *memory, std::size_t bytes);

private:
  struct Block {
    std::size_t bytes;
    const void *owner;
  };
  struct Lock {
    std::size_t bytes;
    std::byte *for_gpu;
  };

  const Library &library_;
  const std::vector<hsa_agent_t> &gpus_;
  std::mutex mutex_;
  std::map<std::byte *, Block, std::less<>> blocks_;
  std::map<std::byte *, Lock, std::less<>> locks_;
};

/// Whether a call may have failed only because it could not pin pages, such as read-only ones.
inline bool may_be_unpinnable(const Failure &failure) {
  return failure.code == HSA_STATUS_ERROR || failure.code == HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

} // namespace gangway::hsa
