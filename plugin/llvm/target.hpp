#pragma once

#include "plugin/core/device.hpp"

namespace gangway {
class ProgramQueues;
}

namespace gangway::llvm {

class LockedMemory;
class MappingTable;

/// What a region asks of its launch.
struct LaunchRequest {
  const void *region_id = nullptr;
  /// The version field of the compiler's argument block.
  unsigned version = 3;
  /// -1 without a teams construct, and 0 where the region leaves the number open.
  std::int32_t teams = 0;
  std::int32_t threads = 0;
  std::uint64_t trip_count = 0;
  std::uint32_t shared_bytes = 0;
  /// The kernel's own parameters, without the launch environment that goes before them.
  std::span<const std::uint64_t> parameters;
  /// The second and third dimensions, which only an `ompx_bare` region has.
  std::array<std::uint32_t, 2> more_teams{1, 1};
  std::array<std::uint32_t, 2> more_threads{1, 1};
  bool is_nowait = false;

  bool is_flat() const { return more_teams == std::array{1U, 1U} && more_threads == more_teams; }
};

/// One OpenMP device that is open and has every registered image loaded. Never destroyed.
/// Thread-safe. Every failure has its verdict.
class Target {
public:
  virtual int number() const = 0;
  virtual bool is_gpu() const = 0;
  virtual Device &device() = 0;
  /// It holds the images' global variables from the start.
  virtual MappingTable &table() = 0;
  virtual LockedMemory &locked_memory() = 0;
  /// The streams of `interop` objects.
  virtual ProgramQueues &queues() = 0;
  /// Returns when the kernel has ended.
  virtual Result<> launch(const LaunchRequest &request) = 0;
  /// Host memory that the device can reach, for `llvm_omp_target_alloc_host` and `_shared`.
  virtual Result<void *> allocate_shared(std::size_t bytes) = 0;
  virtual Result<> release_shared(void *memory) = 0;
  /// Whether the range lies in such memory.
  virtual bool shares(DeviceRange range) = 0;

  /// Reports the failure, and aborts.
  [[noreturn]] virtual void fail(const Failure &failure) = 0;

protected:
  ~Target() = default;
};

} // namespace gangway::llvm
