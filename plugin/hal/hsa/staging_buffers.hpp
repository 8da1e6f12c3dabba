#pragma once

#include "plugin/hal/hsa/pinned_memory.hpp"

#include <condition_variable>
#include <memory>

namespace gangway::hsa {

/// Pinned buffers through which one GPU's small copies of pageable memory go. ROCr has none: it
/// pins and unpins the pages of each copy in the kernel driver. A buffer is allocated only when all
/// others are in use. Thread-safe.
class StagingBuffers {
  struct GiveBack {
    StagingBuffers *owner;
    void operator()(std::byte *buffer) const { owner->give_back(buffer); }
  };

public:
  static constexpr std::size_t buffer_bytes = 1 << 20;
  static constexpr std::size_t most_buffers = 8;
  using Buffer = std::unique_ptr<std::byte, GiveBack>;

  StagingBuffers(PinnedMemory &pinned, hsa_amd_memory_pool_t pool) : pinned_(pinned), pool_(pool) {}

  /// Waits if all are in use, so never hold one while a kernel is waited for. Null if the host has
  /// no pinned memory for even one.
  Result<Buffer> take();
  /// Frees those that no thread is using.
  Result<> close();

private:
  void give_back(std::byte *buffer);

  PinnedMemory &pinned_;
  const hsa_amd_memory_pool_t pool_;
  std::mutex mutex_;
  std::condition_variable has_idle_;
  std::vector<std::byte *> idle_;
  std::size_t count_ = 0;
  std::size_t limit_ = most_buffers;
};

} // namespace gangway::hsa
