// A Device's memory and copies. Its launches are in device_launch.cpp.
#include "plugin/core/device.hpp"

#include <fmt/format.h>

#include <cstring>
#include <utility>

namespace gangway {

Device::Device(std::unique_ptr<Backend> backend, DeviceFacts facts, const Settings &settings,
               const Judge &judge)
    : backend_(std::move(backend)), facts_(std::move(facts)), judge_(judge), plain_(settings.plain),
      pool_(plain_ ? 0 : settings.pool_limit.value_or(facts_.memory_bytes / 32)) {}

void Device::take_note(Failure &failure, const Circumstances &circumstances) {
  if (judge_.rule(failure, circumstances) != Verdict::fatal)
    return;
  // The program may have a use for a refused allocation, and the device is sound.
  if (failure.step == Step::allocate &&
      (failure.cause == Cause::out_of_memory || failure.cause == Cause::too_large))
    return;
  // So it is after a request that never reached the driver.
  if (!failure.code && failure.cause != Cause::kernel_fault && failure.step != Step::event)
    return;
  const std::scoped_lock lock(loss_mutex_);
  if (!is_lost_) {
    if (const Kernel *kernel = running_; kernel != nullptr && failure.cause == Cause::kernel_fault)
      failure.kernel = kernel->name;
    loss_ = failure;
    is_lost_ = true;
  }
  failure = loss_;
}

std::unexpected<Failure> Device::without_retry(Failure failure, Circumstances circumstances) const {
  circumstances.retried = true;
  circumstances.can_shrink = false;
  judge_.rule(failure, circumstances);
  return std::unexpected(std::move(failure));
}

std::unexpected<Failure> Device::refuse(Step step, std::string what, std::string cure) {
  Failure failure = Failure::found(Cause::defect, std::move(what), std::move(cure));
  judge_.rule(failure, {.step = step});
  return std::unexpected(std::move(failure));
}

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

Result<> Device::wait(Lock &lock) {
  const Ticket awaited = last_write_;
  lock.unlock();
  Result<> result = backend_->wait();
  lock.lock();
  if (result)
    finished_ = std::max(finished_, awaited);
  else
    judge_.rule(result.error(), {.step = Step::wait});
  return result;
}

Result<DeviceRange> Device::allocate_from_driver(std::size_t bytes, std::size_t capacity,
                                                 Circumstances circumstances,
                                                 bool holds_kernel_lock) {
  const auto make_room = [&] {
    capacity = bytes;
    return holds_kernel_lock ? trim_holding_kernel_lock() : trim();
  };
  Result<DevicePointer> start = judge_.attempt(
      {.step = Step::allocate}, [&] { return backend_->allocate(capacity); }, make_room);
  if (start)
    return DeviceRange{*start, capacity};
  Failure &failure = start.error();
  if (failure.cause == Cause::out_of_memory || failure.cause == Cause::too_large) {
    const Result<std::size_t> available = backend_->free_bytes();
    const Lock lock(mutex_);
    failure.detail =
        fmt::format("asked for {}; this process has {} in use; {} of the device's {} is free",
                    text::format_size(bytes), text::format_size(pool_.bytes_in_use()),
                    available ? text::format_size(*available) : "an unknown part",
                    text::format_size(facts_.memory_bytes));
    failure.verdict.reset();
    circumstances.retried = true;
    judge_.rule(failure, circumstances);
  }
  return std::unexpected(std::move(failure));
}

Result<DevicePointer> Device::allocate(std::size_t bytes) {
  // Drivers refuse to allocate nothing, but a program may ask for it, and then free it.
  bytes = std::max<std::size_t>(bytes, 1);
  Lock lock(mutex_);
  std::optional<DevicePointer> start = pool_.reuse(bytes);
  if (!start) {
    const std::size_t capacity = pool_.capacity_for(bytes);
    lock.unlock();
    const Circumstances circumstances{.step = Step::allocate};
    const DeviceRange block = GANGWAY_TRY(attached(circumstances, [&] {
      return allocate_from_driver(bytes, capacity, circumstances, false);
    }));
    lock.lock();
    pool_.add(block.start, bytes, block.size);
    start = block.start;
  }
  if (is_preparing_region())
    this_threads_region().block = {*start, bytes};
  return *start;
}

Result<> Device::evict(Lock &lock, bool all) {
  while (const std::optional<DevicePointer> block = pool_.evict(all)) {
    // Within the pool the queue's order protects a block's next user, but the driver may hand it to
    // anyone while a region's upload is still on its way there.
    if (finished_ < last_lingering_upload_)
      GANGWAY_TRY(wait(lock));
    // The driver may wait here for a running kernel.
    lock.unlock();
    Result<> released = backend_->release(*block);
    lock.lock();
    GANGWAY_TRY(std::move(released));
  }
  return {};
}

Result<> Device::release(DevicePointer pointer) {
  if (pointer == DevicePointer::null)
    return {};
  if (is_finishing_region() && this_threads_region().block.start == pointer)
    end_region();
  {
    const Lock lock(mutex_);
    if (!pool_.retire(pointer))
      return refuse(
          Step::allocate,
          fmt::format(
              "invalid device address: {:#x} is not the start of a live allocation on this device",
              address_of(pointer)),
          "free only what omp_target_alloc returned, once, and on the same device");
    if (!pool_.is_over_limit()) [[likely]]
      return {};
  }
  return attached({.step = Step::allocate, .retried = true}, [&] {
    Lock lock(mutex_);
    return evict(lock, false);
  });
}

Result<std::byte *> Device::allocate_pinned(std::size_t bytes) {
  return attached({.step = Step::allocate, .retried = true},
                  [&] { return backend_->allocate_pinned(std::max<std::size_t>(bytes, 1)); });
}

Result<> Device::release_pinned(std::byte *memory) {
  return attached({.step = Step::allocate, .retried = true},
                  [&] { return backend_->release_pinned(memory); });
}

bool Device::holds(DevicePointer address) {
  const Lock lock(mutex_);
  return pool_.find(address).value_or(DeviceRange{}).size != 0;
}

Result<> Device::trim_holding_kernel_lock() {
  return attached({.step = Step::allocate, .retried = true}, [&]() -> Result<> {
    GANGWAY_TRY(release_scratch());
    Lock lock(mutex_);
    return evict(lock, true);
  });
}

Result<> Device::trim() {
  const Lock kernel_lock(kernel_mutex_);
  return trim_holding_kernel_lock();
}

Result<> Device::pin_buffers() {
  if (plain_ || std::exchange(pinning_was_tried_, true)) [[likely]]
    return {};
  const Result<std::byte *> memory =
      judge_.attempt({.step = Step::allocate, .optional = true}, [&] {
        return backend_->allocate_pinned(Staging::capacity + largest_read_ahead);
      });
  if (!memory)
    return unless_excused(std::unexpected(memory.error()));
  staging_ = Staging(*memory);
  read_ahead_buffer_ = *memory + Staging::capacity;
  return {};
}

Result<> Device::upload(DevicePointer to, const void *from, std::size_t bytes) {
  if (bytes == 0)
    return {};
  return attached({.step = Step::copy}, [&]() -> Result<> {
    Lock lock(mutex_);
    GANGWAY_TRY(check_range(to, bytes));
    // Outside a region the upload is waited for, and the driver's own staging does as well as ours.
    std::byte *room = nullptr;
    if (is_preparing_region()) {
      GANGWAY_TRY(pin_buffers());
      room = staging_.take(bytes, last_write_ + 1, finished_);
    }
    if (room != nullptr)
      from = std::memcpy(room, from, bytes);
    ++last_write_;
    GANGWAY_TRY(backend_->queue_upload(to, from, bytes));
    if (room == nullptr)
      return wait(lock);
    last_lingering_upload_ = last_write_;
    return {};
  });
}

Result<> Device::download(void *to, DevicePointer from, std::size_t bytes) {
  if (bytes == 0)
    return {};
  {
    const Lock lock(mutex_);
    const Region &region = this_threads_region();
    if (is_finishing_region() && region.block.holds(from, bytes)) {
      region.kernel->read_ahead_credit.store(2, std::memory_order_relaxed);
      if (region.copy_follows == last_write_) {
        std::memcpy(to, read_ahead_buffer_ + (address_of(from) - address_of(region.block.start)),
                    bytes);
        return {};
      }
    }
    GANGWAY_TRY(check_range(from, bytes));
  }
  return attached({.step = Step::copy}, [&] { return backend_->download(to, from, bytes); });
}

Result<> Device::copy(DevicePointer to, DevicePointer from, std::size_t bytes) {
  if (bytes == 0)
    return {};
  return attached({.step = Step::copy}, [&]() -> Result<> {
    Lock lock(mutex_);
    GANGWAY_TRY(check_range(to, bytes));
    GANGWAY_TRY(check_range(from, bytes));
    ++last_write_;
    GANGWAY_TRY(backend_->queue_copy(to, from, bytes));
    return wait(lock);
  });
}

Result<> Device::fill(DevicePointer to, unsigned char value, std::size_t bytes) {
  if (bytes == 0)
    return {};
  return attached({.step = Step::copy}, [&]() -> Result<> {
    Lock lock(mutex_);
    GANGWAY_TRY(check_range(to, bytes));
    ++last_write_;
    GANGWAY_TRY(backend_->queue_fill(to, value, bytes));
    return wait(lock);
  });
}

Result<> Device::unload(ModuleHandle module, std::span<const DevicePointer> memory) {
  return unless_excused(attached({.step = Step::close}, [&]() -> Result<> {
    GANGWAY_TRY(backend_->unload(module));
    for (const DevicePointer block : memory)
      GANGWAY_TRY(backend_->release(block));
    return {};
  }));
}

Result<> Device::close(Circumstances circumstances) {
  // Nothing is freed one by one: a program that has reset the device has left us stale handles.
  const Lock kernel_lock(kernel_mutex_, std::try_to_lock);
  if (!kernel_lock || is_lost_ || judge_.in_forked_child() || closed_.exchange(true))
    return {};
  circumstances.step = Step::close;
  return unless_excused(judge_.attempt(circumstances, [&] { return backend_->close(); }));
}

} // namespace gangway
