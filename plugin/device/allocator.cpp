#include "plugin/device/allocator.hpp"

#include "formats/values.hpp"
#include "plugin/os/forks.hpp"

#include <fmt/format.h>
#include <sys/sysinfo.h>

#include <utility>

namespace gangway {
namespace {

/// GCC's plugin for NVIDIA keeps stacks of up to this size across an allocation.
constexpr std::uint64_t scratch_always_kept = 128 << 20;

constexpr const char *cure_for_bad_length =
    "the host has no such memory either, so look for a bad length: check the bounds of array "
    "sections, and nullify or associate each Fortran pointer that the construct uses";

bool exceeds_all_memory(std::uint64_t bytes, std::uint64_t device_bytes) {
  struct sysinfo host{};
  return bytes > device_bytes && sysinfo(&host) == 0 &&
         bytes > (host.totalram + host.totalswap) * host.mem_unit;
}

} // namespace

Result<> Allocator::check_range(const DeviceLock &, DevicePointer address, std::size_t bytes) {
  const std::optional<DeviceRange> block = pool_.find(address);
  if (!block || block->holds(address, bytes))
    return {};
  if (block->size == 0)
    return device_.refuse(Step::copy,
                          fmt::format("invalid device address: {:#x} is in memory that was freed",
                                      address_of(address)),
                          "free device memory only after its last use");
  return device_.refuse(
      Step::copy,
      fmt::format(
          "invalid size: {} bytes at offset {} do not fit in a device allocation of {} bytes",
          bytes, address_of(address) - address_of(block->start), block->size),
      "check the length and offsets of the copy against the size that was allocated");
}

/// A new failure, with no verdict yet: it is an allocation's or a launch's, as the caller knows.
Failure Allocator::describe_shortage(const Failure &refusal, std::size_t bytes) {
  const std::uint64_t total = device_.info().memory_bytes;
  const Result<std::size_t> available = device_.backend().free_bytes();
  const DeviceLock lock(device_.mutex);
  return {refusal.vendor,
          refusal.code,
          refusal.cause,
          refusal.what,
          exceeds_all_memory(bytes, total) ? cure_for_bad_length : refusal.cure,
          fmt::format("asked for {}; this process has {} in use; {} of the device's {} is free",
                      formats::format_size(bytes), formats::format_size(pool_.bytes_in_use()),
                      available ? formats::format_size(*available) : "an unknown part",
                      formats::format_size(total))};
}

Result<DeviceRange> Allocator::allocate_from_driver(std::size_t bytes, std::size_t capacity,
                                                    bool is_for_launch) {
  // It stays inside the gate for the second try, so that no kernel takes the room for its stacks.
  PendingLaunch alone;
  const auto make_room = [&](const Failure &failure) -> Result<> {
    if (failure.cause != Cause::out_of_memory)
      return {};
    capacity = bytes;
    Result<> freed;
    if (!is_for_launch) {
      GANGWAY_TRY(reclaim_());
      freed = trim_as(alone);
    } else if (DeviceLock lock(device_.mutex); pool_.idle_bytes() != 0) {
      freed = evict(lock, true);
    }
    return freed ? freed
                 : device_.without_retry(std::move(freed.error()), {.step = Step::allocate});
  };
  Result<DevicePointer> start = device_.errors().attempt(
      {.step = Step::allocate}, [&] { return device_.backend().allocate(capacity); }, make_room);
  if (alone.is_inside) {
    const DeviceLock lock(device_.mutex);
    device_.gate.leave(alone);
  }
  if (start)
    return DeviceRange{*start, capacity};
  return std::unexpected(start.error().lacks_memory() ? describe_shortage(start.error(), bytes)
                                                      : start.error());
}

Result<DevicePointer> Allocator::take_scratch(DeviceLock &lock, const PendingLaunch &pending) {
  const std::size_t bytes = pending.scratch_bytes;
  if (!pending.borrows) {
    if (bytes > scratch_.size) {
      lock.unlock();
      GANGWAY_TRY(release_scratch());
      scratch_ = GANGWAY_TRY(allocate_from_driver(bytes, bytes, true));
      lock.lock();
    }
    return scratch_.start;
  }
  if (const std::optional<DevicePointer> idle = pool_.reuse(bytes, MemoryPool::loan))
    return *idle;
  const std::size_t capacity = pool_.capacity_for(bytes);
  lock.unlock();
  Result<DevicePointer> loan =
      device_.errors().attempt({.step = Step::allocate, .optional = true},
                               [&] { return device_.backend().allocate(capacity); });
  lock.lock();
  if (loan)
    pool_.add(*loan, bytes, capacity, MemoryPool::loan);
  return unless_ignored(std::move(loan));
}

Result<> Allocator::release_scratch() {
  const DeviceRange scratch = std::exchange(scratch_, {});
  return scratch.size != 0 ? device_.backend().release(scratch.start) : Result<>{};
}

/// Stacks that are beyond this process's share would keep other ranks and libraries from memory
/// that they have under GCC's plugin.
Result<> Allocator::release_large_scratch() {
  DeviceLock lock(device_.mutex);
  if (!device_.implicit_order().uses_default_stream || !device_.gate.inside().empty() ||
      scratch_.size <= std::max(pool_.idle_limit(), scratch_always_kept))
    return {};
  PendingLaunch alone;
  device_.gate.enter(lock, alone);
  lock.unlock();
  Result<> released = release_scratch();
  lock.lock();
  device_.gate.leave(alone);
  return released ? released
                  : device_.without_retry(std::move(released.error()), {.step = Step::allocate});
}

Result<DevicePointer> Allocator::allocate_new(std::size_t bytes, std::size_t capacity,
                                              MemoryPool::RegionId region) {
  const auto ask_driver = [&]() -> Result<DeviceRange> {
    if (region == 0)
      GANGWAY_TRY(release_large_scratch());
    return allocate_from_driver(bytes, capacity, false);
  };
  const DeviceRange block =
      GANGWAY_TRY(device_.attached({.step = Step::allocate, .retried = true}, ask_driver));
  if (device_.is_checked())
    device_.label({block.start, bytes}, 0, "");
  const DeviceLock lock(device_.mutex);
  pool_.add(block.start, bytes, block.size, region);
  return block.start;
}

Result<DevicePointer> Allocator::allocate(std::size_t bytes, Region *region) {
  // Drivers refuse to allocate nothing, but a program may ask for it, and then free it.
  bytes = std::max<std::size_t>(bytes, 1);
  const MemoryPool::RegionId id = precedes_kernel(region) ? region->id : 0;
  // Even if the pool has a block: the program's next call to the vendor is for this device.
  if (id == 0)
    GANGWAY_TRY(device_.attached({.step = Step::allocate}, [] { return Result<>{}; }));

  DeviceLock lock(device_.mutex);
  // Callbacks may have filled the quarantine. GCC's plugin frees their blocks at this point too.
  if (!pool_.has_room_in_quarantine(0) && !device_.runs_callback(lock))
    GANGWAY_TRY(settle_pool(lock));
  std::optional<DevicePointer> start = pool_.reuse(bytes, id);
  if (!start) {
    const std::size_t capacity = pool_.capacity_for(bytes, id);
    lock.unlock();
    start = GANGWAY_TRY(allocate_new(bytes, capacity, id));
  }
  if (id != 0)
    region->results = {*start, bytes};
  return *start;
}

Result<> Allocator::evict(DeviceLock &lock, bool all) {
  while (const std::optional<DevicePointer> block = pool_.evict(all)) {
    // Within the pool the order of work protects a block's next user, but the driver may hand it to
    // anyone while a region's upload is still on its way there.
    GANGWAY_TRY(queues_.finish_in_flight_uploads(lock));
    // The driver may wait here for a running kernel.
    lock.unlock();
    Result<> released = device_.backend().release(*block);
    lock.lock();
    GANGWAY_TRY(std::move(released));
  }
  return {};
}

Result<> Allocator::wait_for_device(DeviceLock &lock) {
  const std::uint64_t quarantined = pool_.quarantine_count();
  const QueueHandle queue = queues_.front().handle;
  lock.unlock();
  Result<> result = queues_.wait(queue, Wait::device);
  lock.lock();
  if (result)
    pool_.end_quarantine(quarantined);
  return result;
}

/// Both steps wait for running kernels, so while one of those needs the host they are left for a
/// later release. The thread is attached even so: the program's next call to the vendor is for this
/// device.
Result<> Allocator::settle_pool(DeviceLock &lock, bool may_wait) {
  const bool waits = may_wait && device_.gate.begin_device_wait();
  lock.unlock();
  // After a reset there is nothing to wait for, and nothing to free.
  Result<> result;
  if (!is_forked_child() && !device_.backend().is_reset())
    result = device_.attached(context_for_release(), [&]() -> Result<> {
      if (!waits)
        return {};
      DeviceLock inner(device_.mutex);
      if (pool_.has_quarantined())
        GANGWAY_TRY(wait_for_device(inner));
      return evict(inner, false);
    });
  lock.lock();
  if (waits)
    device_.gate.end_device_wait();
  return unless_ignored(std::move(result));
}

Result<> Allocator::release(DevicePointer pointer, Region *region) {
  return pointer != DevicePointer::null ? release({&pointer, 1}, region) : Result<>{};
}

Result<> Allocator::release(std::span<const DevicePointer> pointers, Region *region) {
  DeviceLock lock(device_.mutex);
  bool has_quarantined = false;
  // Under --overlap-nowait, the end of one deferred region must not wait for all the others.
  // Clang's programs get no such leave: LLVM's runtime waits even beside a `nowait` region.
  bool may_put_off =
      device_.implicit_order().uses_default_stream && device_.gate.has_background_kernel();
  for (const DevicePointer pointer : pointers) {
    // The pool may hand the block out again, and its next user must not be read ahead.
    if (region != nullptr && region->results.start == pointer)
      region->results = {};
    const std::optional<MemoryPool::Use> use = pool_.use_of(pointer);
    if (!use)
      return device_.refuse(
          Step::allocate,
          fmt::format(
              "invalid device address: {:#x} is not the start of a live allocation on this device",
              address_of(pointer)),
          "free only what omp_target_alloc returned, once, and on the same device");
    // No other library has had a chance to learn of a region's own block.
    if ((region != nullptr && use->region == region->id) ||
        use->bytes < device_.implicit_order().smallest_waiting_release) {
      pool_.retire(pointer);
      continue;
    }
    may_put_off = may_put_off && pool_.has_room_in_quarantine(use->bytes);
    pool_.quarantine(pointer);
    has_quarantined = true;
  }
  if (!has_quarantined)
    return pool_.is_over_limit() ? settle_pool(lock) : Result<>{};
  if (device_.runs_callback(lock) && !device_.is_plain())
    return {};
  return settle_pool(lock, !may_put_off);
}

Result<> Allocator::trim_as(PendingLaunch &alone) {
  DeviceLock lock(device_.mutex);
  if (!alone.is_inside)
    device_.gate.enter(lock, alone);
  if (pool_.has_quarantined())
    GANGWAY_TRY(wait_for_device(lock));
  lock.unlock();
  GANGWAY_TRY(release_scratch());
  lock.lock();
  return evict(lock, true);
}

Result<> Allocator::trim() {
  if (device_.backend().is_reset())
    return {};
  const auto trim_and_leave = [&] {
    PendingLaunch alone;
    Result<> result = trim_as(alone);
    const DeviceLock lock(device_.mutex);
    device_.gate.leave(alone);
    return result;
  };
  return device_.attached({.step = Step::allocate, .retried = true}, trim_and_leave,
                          Attachment::temporary);
}

bool Allocator::holds(DevicePointer address, std::size_t bytes) {
  if (!pool_.may_hold(address))
    return false;
  const DeviceLock lock(device_.mutex);
  const std::optional<DeviceRange> block = pool_.find(address);
  return block && block->size != 0 && block->holds(address, bytes);
}

Result<bool> Allocator::reaches(DeviceRange range) {
  // The driver knows neither the pool's rounding nor its idle blocks.
  if (const DeviceLock lock(device_.mutex);
      const std::optional<DeviceRange> block = pool_.find(range.start))
    return block->size != 0 && block->holds(range.start, range.size);
  return device_.attached(
      {.step = Step::allocate, .retried = true}, [&] { return device_.backend().reaches(range); },
      Attachment::temporary);
}

Result<std::size_t> Allocator::available_bytes() {
  const std::size_t bytes = GANGWAY_TRY(device_.attached(
      {.step = Step::allocate, .retried = true}, [&] { return device_.backend().free_bytes(); },
      Attachment::temporary));
  const DeviceLock lock(device_.mutex);
  return bytes + pool_.idle_bytes();
}

bool Allocator::holds_blocks() {
  const DeviceLock lock(device_.mutex);
  return pool_.bytes_in_use() != 0;
}

bool Allocator::holds_lasting_blocks() {
  const DeviceLock lock(device_.mutex);
  return pool_.has_lasting_blocks();
}

} // namespace gangway
