#include "plugin/device/device_context.hpp"

#include "plugin/process/shutdown.hpp"
#include "plugin/profile/recorded_backend.hpp"
#include "plugin/profile/recorder.hpp"

#include <utility>

namespace gangway {

ErrorContext context_for_release() {
  return {.step = shutdown::has_begun() ? Step::close : Step::allocate, .retried = true};
}

DeviceContext::DeviceContext(std::unique_ptr<Backend> backend, DeviceInfo info,
                             const DeviceOptions &options, const ErrorHandler &errors)
    : backend_(profile::with_recording(std::move(backend), info)), info_(std::move(info)),
      errors_(errors), is_plain_(options.plain),
      idle_limit_(is_plain_ ? 0
                            : options.pool_limit.value_or(info_.memory_bytes / 32 / info_.ranks)),
      implicit_order_(backend_->implicit_order()),
      labeller_(options.check ? backend_->labeller() : Labeller{}),
      gate(is_plain_ ? 1 : info_.most_kernels, idle_limit_) {}

void DeviceContext::count_region_bytes(const Kernel &kernel, profile::Direction direction,
                                       std::uint64_t bytes) const {
  if (profile::Recorder::get() != nullptr && backend_->is_gpu())
    profile::note_region_bytes(kernel.name, direction, bytes);
}

/// A driver tells every thread of a fault, and none of whose it was.
void DeviceContext::name_kernels(Failure &failure) {
  const DeviceLock lock(mutex);
  for (const PendingLaunch *pending : gate.inside())
    if (pending->is_launched && std::ranges::count(failure.suspects, pending->kernel->name) == 0)
      failure.suspects.push_back(pending->kernel->name);
  if (failure.suspects.size() == 1)
    failure.kernel = std::exchange(failure.suspects, {}).front();
  std::ranges::sort(failure.suspects);
}

/// A copy may fail, with no reason given, because another thread's kernel has faulted.
void DeviceContext::await_kernel_faults() {
  using namespace std::chrono_literals;
  const auto has_kernel = [&] {
    const DeviceLock lock(mutex);
    return std::ranges::any_of(gate.inside(), &PendingLaunch::is_launched);
  };
  for (int round = 0; round < 1000 && !is_lost_ && has_kernel(); ++round)
    std::this_thread::sleep_for(1ms);
}

std::optional<Failure> DeviceContext::find_driver_gone() {
  Result<bool> must_detach = backend_->attach(Attachment::temporary);
  if (must_detach.value_or(false))
    std::ignore = backend_->detach();
  if (must_detach || must_detach.error().cause != Cause::exiting)
    return std::nullopt;
  return std::move(must_detach.error());
}

void DeviceContext::handle(Failure &failure, const ErrorContext &context) {
  if (errors_.rule(failure, context) != Verdict::fatal ||
      !loses_device(failure, shutdown::has_begun()))
    return;
  if (failure.step == Step::copy && failure.cause != Cause::kernel_fault)
    await_kernel_faults();
  const std::scoped_lock lock(loss_mutex_);
  if (!is_lost_) {
    if (failure.cause == Cause::kernel_fault && failure.kernel.empty())
      name_kernels(failure);
    loss_ = failure;
    is_lost_ = true;
  }
  failure = loss_;
}

std::unexpected<Failure> DeviceContext::without_retry(Failure failure, ErrorContext context) const {
  context.retried = true;
  context.can_shrink = false;
  return errors_.refuse(std::move(failure), context);
}

std::unexpected<Failure> DeviceContext::refuse(Step step, std::string_view what,
                                               std::string_view cure) const {
  return errors_.refuse(Failure::found(Cause::defect, std::string(what), std::string(cure)),
                        {.step = step});
}

Result<> DeviceContext::make_current() {
  return attached({.step = Step::open, .host_can_take_over = false}, [] { return Result<>{}; });
}

Result<> DeviceContext::close(ErrorContext context) {
  // Nothing is freed one by one: a program that has reset the device has left us stale handles.
  if (is_lost_ || is_forked_child())
    return {};
  if (const DeviceLock lock(mutex); !gate.inside().empty() || is_closed_.exchange(true))
    return {};
  context.step = Step::close;
  return unless_ignored(errors_.attempt(context, [&] { return backend_->close(); }));
}

} // namespace gangway
