// A Device's memory.
#include "plugin/device/device.hpp"

#include "plugin/process/shutdown.hpp"
#include "plugin/runtime/device_report.hpp"
#include "plugin/device/user_queues.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gangway {
namespace {

/// GCC's plugin for NVIDIA keeps stacks of up to this size across an allocation.
constexpr std::uint64_t scratch_always_kept = 128 << 20;

/// A destructor may give memory back after the driver has shut down, and nothing is lost by that.
ErrorContext for_release() {
  return {.step = shutdown::has_begun() ? Step::close : Step::allocate, .retried = true};
}

MemoryPool::RegionId new_region_id() {
  static std::atomic<MemoryPool::RegionId> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

} // namespace

/// The driver can't do this for the pool's blocks: it sees neither their rounding nor their
/// release.
Result<> Device::check_range(DevicePointer address, std::size_t bytes) {
  const std::optional<DeviceRange> block = pool_.find(address);
  if (!block || block->holds(address, bytes)) [[likely]]
    return {};
  if (block->size == 0)
    return refuse(Step::copy,
                  fmt::format("invalid device address: {:#x} is in memory that was freed",
                              address_of(address)),
                  "free device memory only after its last use");
  return refuse(
      Step::copy,
      fmt::format(
          "invalid size: {} bytes at offset {} do not fit in a device allocation of {} bytes",
          bytes, address_of(address) - address_of(block->start), block->size),
      "check the length and offsets of the copy against the size that was allocated");
}

Result<DeviceRange> Device::allocate_from_driver(std::size_t bytes, std::size_t capacity,
                                                 ErrorContext context, bool is_for_launch) {
  // It stays inside for the second try, so that no kernel takes the room for its stacks first.
  LaunchGate::PendingLaunch alone;
  const auto make_room = [&] {
    capacity = bytes;
    Result<> freed;
    if (!is_for_launch)
      freed = trim_as(alone);
    else if (Lock lock(mutex_); pool_.idle_bytes() != 0)
      freed = evict(lock, true);
    return freed ? freed : without_retry(std::move(freed.error()), {.step = Step::allocate});
  };
  Result<DevicePointer> start = errors_.attempt(
      {.step = Step::allocate}, [&] { return backend_->allocate(capacity); }, make_room);
  if (alone.is_inside) {
    const Lock lock(mutex_);
    gate_.leave(alone);
  }
  if (start)
    return DeviceRange{*start, capacity};
  Failure &failure = start.error();
  if (lacks_memory(failure)) {
    const Result<std::size_t> available = backend_->free_bytes();
    const Lock lock(mutex_);
    failure.detail =
        fmt::format("asked for {}; this process has {} in use; {} of the device's {} is free",
                    formats::format_size(bytes), formats::format_size(pool_.bytes_in_use()),
                    available ? formats::format_size(*available) : "an unknown part",
                    formats::format_size(info_.memory_bytes));
    failure.cure = cure_for_bad_length(bytes, info_.memory_bytes);
    failure.verdict.reset();
    context.retried = true;
    errors_.rule(failure, context);
  }
  return std::unexpected(std::move(failure));
}

/// Stacks that are beyond this process's share would keep other ranks and libraries from memory
/// that they have under GCC's plugin.
Result<> Device::release_large_scratch() {
  Lock lock(mutex_);
  if (!implicit_order_.uses_default_stream || !gate_.inside().empty() ||
      scratch_.size <= std::max(pool_.idle_limit(), scratch_always_kept))
    return {};
  LaunchGate::PendingLaunch alone;
  gate_.enter(lock, alone);
  lock.unlock();
  Result<> released = release_scratch();
  lock.lock();
  gate_.leave(alone);
  return released ? released : without_retry(std::move(released.error()), {.step = Step::allocate});
}

Result<DevicePointer> Device::allocate_new(std::size_t bytes, std::size_t capacity,
                                           MemoryPool::RegionId region) {
  const ErrorContext context{.step = Step::allocate};
  const auto ask_driver = [&]() -> Result<DeviceRange> {
    if (region == 0)
      GANGWAY_TRY(release_large_scratch());
    return allocate_from_driver(bytes, capacity, context, false);
  };
  const DeviceRange block = GANGWAY_TRY(attached(context, ask_driver));
  if (is_checked())
    label({block.start, bytes}, 0, "");
  const Lock lock(mutex_);
  pool_.add(block.start, bytes, block.size, region);
  return block.start;
}

Result<DevicePointer> Device::allocate(std::size_t bytes) {
  // Drivers refuse to allocate nothing, but a program may ask for it, and then free it.
  bytes = std::max<std::size_t>(bytes, 1);
  Region &region = this_threads_region();
  const bool is_for_region = is_preparing_region();
  if (!is_for_region)
    // Even if the pool has a block: the program's next call to the vendor is for this device.
    GANGWAY_TRY(attached({.step = Step::allocate}, [] { return Result<>{}; }));
  else if (region.id == 0)
    region.id = new_region_id();
  const MemoryPool::RegionId id = is_for_region ? region.id : 0;
  Lock lock(mutex_);
  // Callbacks may have filled the quarantine. GCC's plugin frees their blocks at this point too.
  if (!pool_.has_room_in_quarantine(0) && !UserQueues::runs_callback()) [[unlikely]]
    GANGWAY_TRY(settle_pool(lock));
  std::optional<DevicePointer> start = pool_.reuse(bytes, id);
  if (!start) [[unlikely]] {
    const std::size_t capacity = pool_.capacity_for(bytes, id);
    lock.unlock();
    start = GANGWAY_TRY(allocate_new(bytes, capacity, id));
  }
  if (is_for_region)
    region.block = {*start, bytes};
  return *start;
}

Result<> Device::evict(Lock &lock, bool all) {
  while (const std::optional<DevicePointer> block = pool_.evict(all)) {
    // Within the pool the order of work protects a block's next user, but the driver may hand it to
    // anyone while a region's upload is still on its way there.
    GANGWAY_TRY(finish_lingering_uploads(lock));
    // The driver may wait here for a running kernel.
    lock.unlock();
    Result<> released = backend_->release(*block);
    lock.lock();
    GANGWAY_TRY(std::move(released));
  }
  return {};
}

Result<> Device::wait_for_device(Lock &lock) {
  const std::uint64_t quarantined = pool_.quarantine_count();
  const QueueHandle queue = front_->handle;
  lock.unlock();
  Result<> result = wait(queue, Wait::device);
  lock.lock();
  if (result)
    pool_.end_quarantine(quarantined);
  return result;
}

bool Device::has_background_kernel() const {
  return std::ranges::any_of(gate_.inside(), &LaunchGate::PendingLaunch::in_background);
}

/// Ends the quarantine, and evicts what is beyond the limit. Both wait for running kernels, so
/// while one of those needs the host they are left for a later release. The thread is attached
/// even so: the program's next call to the vendor is for this device.
Result<> Device::settle_pool(Lock &lock, bool may_wait) {
  const bool waits = may_wait && gate_.begin_device_wait();
  lock.unlock();
  // After a reset there is nothing to wait for, and nothing to free.
  Result<> result;
  if (!errors_.in_forked_child() && !backend_->is_reset())
    result = attached(for_release(), [&]() -> Result<> {
      if (!waits)
        return {};
      Lock inner(mutex_);
      if (pool_.has_quarantined())
        GANGWAY_TRY(wait_for_device(inner));
      return evict(inner, false);
    });
  lock.lock();
  if (waits)
    gate_.end_device_wait();
  return unless_ignored(std::move(result));
}

Result<> Device::release(DevicePointer pointer) {
  if (pointer == DevicePointer::null)
    return {};
  const Region &region = this_threads_region();
  if (is_finishing_region() && region.block.start == pointer)
    end_region();
  Lock lock(mutex_);
  const std::optional<MemoryPool::Use> use = pool_.use_of(pointer);
  if (!use) [[unlikely]]
    return refuse(
        Step::allocate,
        fmt::format(
            "invalid device address: {:#x} is not the start of a live allocation on this device",
            address_of(pointer)),
        "free only what omp_target_alloc returned, once, and on the same device");
  // No other library has had a chance to learn of a region's own block.
  if ((use->region != 0 && use->region == region.id) ||
      use->bytes < implicit_order_.smallest_waiting_release) [[likely]] {
    pool_.retire(pointer);
    if (!pool_.is_over_limit()) [[likely]]
      return {};
    return settle_pool(lock);
  }
  // The end of one piece of asynchronous work must not wait for all the others.
  const bool may_put_off = has_background_kernel() && pool_.has_room_in_quarantine(use->bytes);
  pool_.quarantine(pointer);
  if (UserQueues::runs_callback() && !plain_)
    return {};
  return settle_pool(lock, !may_put_off);
}

Result<> Device::trim_as(LaunchGate::PendingLaunch &alone) {
  Lock lock(mutex_);
  if (!alone.is_inside)
    gate_.enter(lock, alone);
  if (pool_.has_quarantined())
    GANGWAY_TRY(wait_for_device(lock));
  lock.unlock();
  GANGWAY_TRY(release_scratch());
  lock.lock();
  return evict(lock, true);
}

Result<> Device::trim() {
  if (backend_->is_reset())
    return {};
  const auto trim_and_leave = [&] {
    LaunchGate::PendingLaunch alone;
    Result<> result = trim_as(alone);
    const Lock lock(mutex_);
    gate_.leave(alone);
    return result;
  };
  return attached({.step = Step::allocate, .retried = true}, trim_and_leave, Attachment::temporary);
}

Result<std::byte *> Device::allocate_pinned(std::size_t bytes) {
  return attached(
      {.step = Step::allocate, .retried = true},
      [&] { return backend_->allocate_pinned(std::max<std::size_t>(bytes, 1)); },
      Attachment::temporary);
}

Result<> Device::release_pinned(std::byte *memory) {
  if (backend_->is_reset())
    return {};
  return unless_ignored(attached(
      for_release(), [&] { return backend_->release_pinned(memory); }, Attachment::temporary));
}

Result<void *> Device::pin(void *memory, std::size_t bytes) {
  Result<void *> pinned = attached({.step = Step::allocate, .optional = true},
                                   [&] { return backend_->pin(memory, bytes); });
  return pinned || pinned.error().verdict != Verdict::proceed ? pinned : nullptr;
}

Result<> Device::unpin(void *memory) {
  return unless_ignored(attached(for_release(), [&] { return backend_->unpin(memory); }));
}

Result<std::byte *> Device::allocate_managed(std::size_t bytes) {
  return on_backend(Step::allocate,
                    [&](Backend &backend) { return backend.allocate_managed(bytes); });
}

Result<> Device::release_managed(std::byte *memory) {
  return on_backend(Step::allocate,
                    [&](Backend &backend) { return backend.release_managed(memory); });
}

bool Device::holds(DevicePointer address, std::size_t bytes) {
  const Lock lock(mutex_);
  const std::optional<DeviceRange> block = pool_.find(address);
  return block && block->size != 0 && block->holds(address, bytes);
}

Result<bool> Device::reaches(DeviceRange range) {
  // The driver knows neither the pool's rounding nor its idle blocks.
  if (const Lock lock(mutex_); const std::optional<DeviceRange> block = pool_.find(range.start))
    return block->size != 0 && block->holds(range.start, range.size);
  return attached(
      {.step = Step::allocate, .retried = true}, [&] { return backend_->reaches(range); },
      Attachment::temporary);
}

Result<std::size_t> Device::available_bytes() {
  const std::size_t bytes = GANGWAY_TRY(attached(
      {.step = Step::allocate, .retried = true}, [&] { return backend_->free_bytes(); },
      Attachment::temporary));
  const Lock lock(mutex_);
  return bytes + pool_.idle_bytes();
}

Result<> Device::need_buffers() {
  if (plain_ || std::exchange(pinning_was_tried_, true))
    return {};
  const Result<std::byte *> memory =
      errors_.attempt({.step = Step::allocate, .optional = true}, [&] {
        return backend_->allocate_pinned(Staging::capacity +
                                         (1 + all_queues_.size()) * largest_read_ahead);
      });
  if (!memory)
    return unless_ignored(std::unexpected(memory.error()));
  staging_ = Staging(*memory);
  std::byte *next = read_ahead_buffer_ = *memory + Staging::capacity;
  for (Queue &queue : all_queues_)
    queue.landing = next += largest_read_ahead;
  return {};
}

} // namespace gangway
