#pragma once

#include "plugin/device/launch_gate.hpp"
#include "plugin/device/region.hpp"
#include "plugin/policy/error_handler.hpp"
#include "plugin/profile/waste.hpp"

#include <algorithm>
#include <mutex>
#include <thread>

namespace gangway {

/// The user's settings that shape a device. docs/commands.md describes them.
struct DeviceOptions {
  bool plain = false;
  bool check = false;
  /// Idle memory to keep. Empty for this process's share of 1/32 of the device.
  std::optional<std::uint64_t> pool_limit;
  /// Where linked images are kept. Empty for nowhere.
  std::string cache_folder;
};

using DeviceLock = std::unique_lock<std::mutex>;

/// What all parts of a Device share: the back end, the one lock, and the sticky error. Each failure
/// that leaves `attached` has its verdict, and once the policy calls the device lost, every call
/// gives that failure. Thread-safe.
class DeviceContext {
public:
  DeviceContext(std::unique_ptr<Backend> backend, DeviceInfo info, const DeviceOptions &options,
                const ErrorHandler &errors);

  const DeviceInfo &info() const { return info_; }
  const ErrorHandler &errors() const { return errors_; }
  const ImplicitOrder &implicit_order() const { return implicit_order_; }
  /// Most of its functions must be called inside `attached`.
  Backend &backend() const { return *backend_; }
  bool is_plain() const { return is_plain_; }
  bool is_closed() const { return is_closed_; }
  std::uint64_t idle_limit() const { return idle_limit_; }

  /// Whether the driver checks the program's accesses, and wants to know what memory is for.
  bool is_checked() const { return labeller_.data != nullptr; }
  /// Tells such a driver which of the program's items a range holds.
  void label(DeviceRange data, std::uint64_t host_address, const char *name) const {
    labeller_.data(address_of(data.start), data.size, host_address, name);
  }
  void label(const StackLayout &stacks) const { labeller_.stacks(&stacks); }
  /// Tells the summary that copied bytes belong to this kernel's region.
  void count_region_bytes(const Kernel &kernel, profile::Direction direction,
                          std::uint64_t bytes) const;

  /// Runs `operation` with the thread attached to the device, and rules on its failure. It reads
  /// `context` only then, so the operation may add to it.
  template <class Operation>
  auto attached(const ErrorContext &context, Operation operation,
                Attachment attachment = Attachment::lasting) -> decltype(operation()) {
    auto result = [&]() -> decltype(operation()) {
      if (is_lost_) [[unlikely]]
        return std::unexpected(loss_);
      Result<bool> must_detach = backend_->attach(attachment);
      if (!must_detach) [[unlikely]]
        return without_retry(std::move(must_detach.error()), context);
      auto outcome = operation();
      if (*must_detach)
        if (Result<> detached = backend_->detach(); outcome && !detached)
          return without_retry(std::move(detached.error()), context);
      return outcome;
    }();
    if (!result) [[unlikely]]
      handle(result.error(), context);
    return result;
  }

  /// For work that the fast path has no part in: one try on the back end, and a verdict.
  template <class Operation>
  auto on_backend(Step step, Operation operation, Attachment attachment = Attachment::lasting) {
    return attached(
        {.step = step, .retried = true}, [&] { return operation(*backend_); }, attachment);
  }
  /// Rules on the failure of a call around an operation, which must not make that run again.
  std::unexpected<Failure> without_retry(Failure failure, ErrorContext context) const;
  /// Rules on a request that Gangway itself finds wrong.
  std::unexpected<Failure> refuse(Step step, std::string_view what, std::string_view cure) const;
  /// Gives the sticky error, if the device is lost.
  Result<> check_not_lost() const { return is_lost_ ? std::unexpected(loss_) : Result<>{}; }

  /// Makes the thread's own calls to the vendor go to this device.
  Result<> make_current();
  /// The driver's answer, if it has shut down because the process is exiting. It has no verdict.
  std::optional<Failure> find_driver_gone();
  /// Leaves a device alone on which a kernel is running.
  Result<> close(ErrorContext context);

private:
  void handle(Failure &failure, const ErrorContext &context);
  void name_kernels(Failure &failure);
  void await_kernel_faults();

  const std::unique_ptr<Backend> backend_;
  const DeviceInfo info_;
  const ErrorHandler &errors_;
  const bool is_plain_;
  const std::uint64_t idle_limit_;
  const ImplicitOrder implicit_order_;
  const Labeller labeller_;
  std::atomic<bool> is_closed_{false};

  std::mutex loss_mutex_;
  std::atomic<bool> is_lost_{false};
  Failure loss_; ///< written once, before `is_lost_`

public:
  /// Guards what follows, and the state of the queue pool, the allocator and the transfer engine.
  /// No wait happens under it.
  std::mutex mutex;
  LaunchGate gate;
  /// The threads that are running a callback of one of the program's queues.
  std::vector<std::thread::id> callback_threads;

  /// Whether the calling thread is one of `callback_threads`.
  bool runs_callback(const DeviceLock &) const {
    return std::ranges::count(callback_threads, std::this_thread::get_id()) != 0;
  }
};

/// For giving memory back. A destructor may do that after the driver has shut down, and nothing is
/// lost by it.
ErrorContext context_for_release();

} // namespace gangway
