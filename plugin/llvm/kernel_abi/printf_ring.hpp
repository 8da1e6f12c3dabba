#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>

namespace gangway::llvm {

/// The host's end of the ring into which amdgpu-printf.h writes each call of `printf`. All kernels
/// of an image share one. Thread-safe.
class PrintfRing {
public:
  static const std::size_t bytes;

  /// The memory is pinned, and outlives this.
  explicit PrintfRing(std::byte *memory);

  std::byte *memory() const { return reinterpret_cast<std::byte *>(&block_); }
  /// Prints the calls that are complete, and warns of any that were lost. What lies behind a call
  /// that another kernel is still writing is printed when that kernel ends.
  void drain();

private:
  struct Block;

  Block &block_;
  std::mutex mutex_;
  std::uint64_t losses_reported_ = 0;
};

} // namespace gangway::llvm
