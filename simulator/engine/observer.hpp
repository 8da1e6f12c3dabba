/// The interfaces through which checks and counters watch a software device. A driver owns its
/// observers. Events come from several threads at once, so an observer must be thread-safe.
#pragma once

#include "simulator/engine/kernel_fault.hpp"

#include <functional>
#include <vector>

namespace gangway::simulator {

/// Addresses from `start` up to `end`.
struct Interval {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};
inline constexpr Interval all_addresses{0, UINT64_MAX};

/// One lane's load or store.
struct MemoryAccess {
  std::uint64_t address;
  unsigned bytes;
  bool writes;

  /// Such as "read of 4 bytes at 0x1000".
  std::string text() const;
};

/// The instruction and lane that make an access, in any instruction set.
struct AccessSite {
  const void *instruction;
  /// Builds the backtrace, which is costly. The result's `what` is empty.
  std::function<FaultLocation()> describe;
};

/// Watches one launch, which owns it. Any event may throw KernelFault to end the kernel.
class LaunchObserver {
public:
  virtual ~LaunchObserver() = default;

  /// Precedes a load or store of valid global memory, whose bytes are at `data`. Returns the
  /// addresses at which the instruction may skip this event from now on, and so keep its fast path.
  /// An observer that needs every access returns an empty interval.
  virtual Interval on_access(const MemoryAccess &, const std::byte * /*data*/, const AccessSite &) {
    return all_addresses;
  }
  /// Precedes an access to no memory at all. If an observer returns true, the kernel goes on, and
  /// a load gives 0. Otherwise the kernel faults.
  virtual bool on_invalid_access(const MemoryAccess &, const AccessSite &) { return false; }
  /// Follows an atomic operation, which found `old` and has left its result at `data`.
  virtual void on_atomic(const MemoryAccess &, const std::byte * /*data*/, std::uint64_t /*old*/,
                         std::uint64_t /*operand*/, const std::function<AccessSite()> &) {}
  /// A team's barrier has opened. Teams are numbered in the order in which they start.
  virtual void on_barrier(std::uint64_t /*team*/, unsigned /*barrier*/) {}
  /// Follows each step of the launch that does not fault, while none of its teams runs.
  virtual void on_step(bool /*has_ended*/) {}
  /// The kernel has faulted. A fault that this throws replaces it, and later observers see neither.
  virtual void on_fault(const KernelFault &) {}
};
using LaunchObservers = std::vector<std::unique_ptr<LaunchObserver>>;

/// A copy that the driver has accepted.
struct CopyEvent {
  bool from_device;
  bool to_device;
  std::uint64_t bytes;
};

/// Watches all of a driver's devices.
class Observer {
public:
  virtual ~Observer() = default;

  /// A kernel is about to run. To watch it, add to `observers`.
  virtual void on_launch(std::string_view /*kernel*/, LaunchObservers & /*observers*/) {}
  virtual void on_copy(const CopyEvent &) {}
};

} // namespace gangway::simulator
