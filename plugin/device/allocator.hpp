#pragma once

#include "plugin/device/queue_pool.hpp"
#include "plugin/device/region.hpp"

namespace gangway {

/// One device's memory: the program's blocks, which come from a pool, and the scratch memory that
/// is kept between launches. Both give way before an allocation fails. Owned by the Device.
/// Thread-safe, but a function that takes the device's lock needs it held, and may release it.
class Allocator {
public:
  /// `reclaim` frees what finished work still holds. It runs when memory is short, with no lock.
  Allocator(DeviceContext &device, QueuePool &queues, std::function<Result<>()> reclaim)
      : device_(device), queues_(queues), reclaim_(std::move(reclaim)), pool_(device.idle_limit()) {
  }

  Result<DevicePointer> allocate(std::size_t bytes, Region *region = nullptr);
  /// Where the stock runtime's release would wait for other libraries' work, so does this.
  Result<> release(DevicePointer pointer, Region *region = nullptr);
  /// The blocks share one such wait.
  Result<> release(std::span<const DevicePointer> pointers, Region *region = nullptr);
  /// Gives all idle memory back to the driver. It waits for running kernels.
  Result<> trim();

  /// Whether the range lies in a live allocation.
  bool holds(DevicePointer address, std::size_t bytes = 1);
  /// Whether kernels can use the range: it is ours, or the program had it from the driver.
  Result<bool> reaches(DeviceRange range);
  /// What the pool keeps idle counts as free.
  Result<std::size_t> available_bytes();
  /// Whether anything that `allocate` gave is still in use.
  bool holds_blocks();
  /// Whether a block is in use that belongs to no region in progress.
  bool holds_lasting_blocks();

  MemoryPool &pool(const DeviceLock &) { return pool_; }
  /// Refuses a copy that leaves its block. The driver can't: it sees neither the pool's rounding
  /// nor a block's release.
  Result<> check_range(const DeviceLock &, DevicePointer address, std::size_t bytes);
  /// Ends the quarantine, and evicts what is beyond the pool's limit.
  Result<> settle_pool(DeviceLock &lock, bool may_wait = true);

  /// Scratch memory for a launch that is inside the gate: the kept block, or else a loan from the
  /// pool. Null if no loan can be had. A lack of memory comes without a verdict, and unlocked.
  Result<DevicePointer> take_scratch(DeviceLock &lock, const PendingLaunch &pending);
  /// Frees the kept block. The caller must have it from the gate, and hold no lock.
  Result<> release_scratch();
  std::size_t scratch_bytes(const DeviceLock &) const { return scratch_.size; }

private:
  Result<DeviceRange> allocate_from_driver(std::size_t bytes, std::size_t capacity,
                                           bool is_for_launch);
  Failure describe_shortage(const Failure &refusal, std::size_t bytes);
  Result<DevicePointer> allocate_new(std::size_t bytes, std::size_t capacity,
                                     MemoryPool::RegionId region);
  /// Call between the gate's `begin_device_wait` and `end_device_wait`, or alone inside the gate.
  Result<> wait_for_device(DeviceLock &lock);
  Result<> evict(DeviceLock &lock, bool all);
  /// Waits until `alone` is inside the gate, where it stays, and frees all idle memory.
  Result<> trim_as(PendingLaunch &alone);
  Result<> release_large_scratch();

  DeviceContext &device_;
  QueuePool &queues_;
  const std::function<Result<>()> reclaim_;
  MemoryPool pool_;
  /// Belongs to the launch that the gate has given it to.
  DeviceRange scratch_;
};

} // namespace gangway
