// A Device's state and failures. Its memory is in device_memory.cpp, its queues and copies in
// device_queues.cpp, and its launches in device_launch.cpp.
#include "plugin/device/device.hpp"

#include "plugin/process/shutdown.hpp"
#include "plugin/profile/recorded_backend.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace gangway {

Device::Device(std::unique_ptr<Backend> backend, DeviceInfo info, const Settings &settings,
               const ErrorHandler &errors)
    : backend_(profile::with_recording(std::move(backend), *this, info)), info_(std::move(info)),
      errors_(errors), plain_(settings.plain), implicit_order_(backend_->implicit_order()),
      labeller_(settings.check ? backend_->labeller() : Labeller{}),
      cache_(plain_ ? "" : settings.cache_folder),
      pool_(plain_ ? 0 : settings.pool_limit.value_or(info_.memory_bytes / 32 / info_.ranks)),
      gate_(plain_ ? 1 : info_.most_kernels, pool_.idle_limit()), can_open_queue_(!plain_) {
  front_->handle = backend_->first_queue();
}

/// A driver tells every thread of a fault, and none of whose it was.
void Device::name_kernels(Failure &failure) {
  const Lock lock(mutex_);
  for (const LaunchGate::PendingLaunch *pending : gate_.inside())
    if (pending->is_launched && std::ranges::count(failure.suspects, pending->kernel->name) == 0)
      failure.suspects.push_back(pending->kernel->name);
  if (failure.suspects.size() == 1)
    failure.kernel = std::exchange(failure.suspects, {}).front();
  std::ranges::sort(failure.suspects);
}

/// A copy may fail, with no reason given, because another thread's kernel has faulted.
void Device::await_news_of_kernels() {
  using namespace std::chrono_literals;
  const auto has_kernel = [&] {
    const Lock lock(mutex_);
    return std::ranges::any_of(gate_.inside(), &LaunchGate::PendingLaunch::is_launched);
  };
  for (int round = 0; round < 1000 && !is_lost_ && has_kernel(); ++round)
    std::this_thread::sleep_for(1ms);
}

bool Device::is_copying() {
  const Lock lock(mutex_);
  return std::ranges::any_of(queues_, &Queue::has_waiters);
}

bool Device::is_busy() {
  const Lock lock(mutex_);
  return pool_.has_region_blocks() || !gate_.inside().empty() ||
         std::ranges::any_of(queues_, &Queue::has_waiters);
}

bool Device::can_run_destructors() {
  if (backend_->is_reset())
    return false;
  const Lock lock(mutex_);
  return !shutdown::has_begun() || gate_.inside().empty();
}

bool Device::holds_blocks() {
  const Lock lock(mutex_);
  return pool_.bytes_in_use() != 0;
}

bool Device::holds_lasting_blocks() {
  const Lock lock(mutex_);
  return pool_.has_lasting_blocks();
}

std::optional<Failure> Device::find_driver_gone() {
  Result<bool> must_detach = backend_->attach(Attachment::temporary);
  if (must_detach.value_or(false))
    std::ignore = backend_->detach();
  if (must_detach || must_detach.error().cause != Cause::exiting)
    return std::nullopt;
  return std::move(must_detach.error());
}

void Device::take_note(Failure &failure, const ErrorContext &context) {
  if (errors_.rule(failure, context) != Verdict::fatal)
    return;
  // The program may have a use for a refused allocation, and the device is sound.
  if (failure.step == Step::allocate && lacks_memory(failure))
    return;
  // So it is after a request that never reached the driver.
  if (!failure.code && failure.cause != Cause::kernel_fault && failure.step != Step::event)
    return;
  // The driver will say so to each call, and some may go on without it.
  if (failure.cause == Cause::exiting && shutdown::has_begun())
    return;
  if (failure.step == Step::copy && failure.cause != Cause::kernel_fault)
    await_news_of_kernels();
  const std::scoped_lock lock(loss_mutex_);
  if (!is_lost_) {
    if (failure.cause == Cause::kernel_fault && failure.kernel.empty())
      name_kernels(failure);
    loss_ = failure;
    is_lost_ = true;
  }
  failure = loss_;
}

std::unexpected<Failure> Device::without_retry(Failure failure, ErrorContext context) const {
  context.retried = true;
  context.can_shrink = false;
  return errors_.refuse(std::move(failure), context);
}

std::unexpected<Failure> Device::refuse(Step step, std::string_view what, std::string_view cure) {
  return errors_.refuse(Failure::found(Cause::defect, std::string(what), std::string(cure)),
                       {.step = step});
}

Result<> Device::make_current() {
  return attached({.step = Step::open, .host_can_take_over = false}, [] { return Result<>{}; });
}

Result<> Device::unload(ModuleHandle module, std::span<const DevicePointer> memory) {
  return unless_ignored(attached({.step = Step::close}, [&]() -> Result<> {
    GANGWAY_TRY(backend_->unload(module));
    for (const DevicePointer block : memory)
      GANGWAY_TRY(backend_->release(block));
    return {};
  }));
}

Result<> Device::close(ErrorContext context) {
  // Nothing is freed one by one: a program that has reset the device has left us stale handles.
  if (is_lost_ || errors_.in_forked_child())
    return {};
  if (const Lock lock(mutex_); !gate_.inside().empty() || closed_.exchange(true))
    return {};
  context.step = Step::close;
  return unless_ignored(errors_.attempt(context, [&] { return backend_->close(); }));
}

} // namespace gangway
