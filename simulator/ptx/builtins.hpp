/// The functions that the driver supplies to every image: vprintf, malloc and free.
#pragma once

#include "simulator/engine/address_space.hpp"

#include <string_view>

namespace gangway::simulator::ptx {

class Warp;
struct Instruction;

/// The state behind those functions: the device's heap and its buffer of printed text. Owned by one
/// CUDA context. Thread-safe.
class DeviceRuntime {
public:
  DeviceRuntime(AddressSpace &memory, const void *owner, std::uint64_t heap_limit)
      : memory_(memory), owner_(owner), heap_limit_(heap_limit) {}

  void print(std::string_view text);
  /// Writes the buffer to standard output. As on a GPU, only certain calls do so.
  void flush_output();
  bool has_printed() const { return has_printed_; }
  /// Returns 0 when the heap is full.
  std::uint64_t allocate(std::uint64_t bytes);
  /// False if the address is not that of a live block from `allocate`.
  bool release(std::uint64_t address);
  /// False if a kernel has already used the heap.
  bool set_heap_limit(std::uint64_t bytes);

private:
  AddressSpace &memory_;
  const void *owner_;
  std::atomic<bool> has_printed_;
  std::mutex mutex_; ///< guards all below
  std::uint64_t heap_limit_;
  std::uint64_t heap_bytes_ = 0;
  bool has_allocated_ = false;
  std::string output_;
};

/// Runs the call for one lane, and returns its result.
using Builtin = std::uint64_t (*)(Warp &warp, const Instruction *call, unsigned lane);

/// Null for any other name.
Builtin find_builtin(std::string_view name);

} // namespace gangway::simulator::ptx
