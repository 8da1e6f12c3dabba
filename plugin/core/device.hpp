#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/core/judge.hpp"
#include "plugin/core/pool.hpp"
#include "plugin/core/settings.hpp"
#include "plugin/core/staging.hpp"

#include <atomic>
#include <mutex>

namespace gangway {

/// A kernel, and what its regions have done so far. Owned by a face.
struct Kernel {
  std::string name;
  KernelFacts facts;
  /// How many more read-ahead copies may go unused before the kernel stops getting them.
  std::atomic<int> read_ahead_credit{2};
};

struct Launch {
  LaunchShape shape;
  /// A smaller shape would do, so `retry` is a possible verdict.
  bool can_shrink = false;
  std::array<std::uint64_t, 7> arguments{};
  std::size_t argument_count = 0;
  /// Device memory that only this launch uses. Its address is added to each argument whose bit is
  /// set.
  std::size_t scratch_bytes = 0;
  unsigned scratch_arguments = 0;
  Attendant *attendant = nullptr;
  /// In place of `arguments`, for a kernel that needs no scratch memory.
  std::span<const std::uint64_t> other_arguments;
};

/// An open device and the fast path over it: pooled memory, scratch memory that is kept between
/// launches, staged uploads and read-ahead. docs/architecture.md has the rules.
///
/// A call returns with its work finished, except for a small upload inside a region. Every failure
/// has its verdict, and after a fatal one from the driver the device stays lost. Thread-safe.
/// Kernels run one at a time, because two of one image share its device variables.
class Device {
public:
  /// Only a block of at most this size is read back behind its kernel.
  static constexpr std::size_t largest_read_ahead = 32 << 10;

  Device(std::unique_ptr<Backend> backend, DeviceFacts facts, const Settings &settings,
         const Judge &judge);

  const DeviceFacts &facts() const { return facts_; }
  bool is_plain() const { return plain_; }

  Result<DevicePointer> allocate(std::size_t bytes);
  Result<> release(DevicePointer pointer);
  /// Host memory that the device can reach.
  Result<std::byte *> allocate_pinned(std::size_t bytes);
  Result<> release_pinned(std::byte *memory);
  /// Whether the address lies in a live allocation.
  bool holds(DevicePointer address);
  Result<> upload(DevicePointer to, const void *from, std::size_t bytes);
  Result<> download(void *to, DevicePointer from, std::size_t bytes);
  Result<> copy(DevicePointer to, DevicePointer from, std::size_t bytes);
  Result<> fill(DevicePointer to, unsigned char value, std::size_t bytes);

  /// This thread will allocate and upload a region's data, and then call `run`.
  void begin_region();
  /// Names what the region will download, in place of its last allocation. It may be empty.
  void expect_download(DeviceRange range);
  /// True from `begin_region` until the kernel has been launched.
  bool is_preparing_region() const;
  Result<> run(Kernel &kernel, Launch launch);
  /// True from `run` until this thread releases the region's block, or says that the region is
  /// over.
  bool is_finishing_region() const;
  static void end_region();

  /// For the step `load`: runs `operation` on the back end, with retries and a verdict.
  template <class Operation>
  auto load_step(bool host_can_take_over, Operation operation) {
    return load_step({.step = Step::load, .host_can_take_over = host_can_take_over}, operation);
  }
  template <class Operation>
  auto load_step(const Circumstances &circumstances, Operation operation) {
    return attached(circumstances, [&] {
      return judge_.attempt(
          circumstances, [&] { return operation(*backend_); }, [&] { return trim(); });
    });
  }

  /// `memory` is what was allocated for the module at the step `load`, if anything.
  Result<> unload(ModuleHandle module, std::span<const DevicePointer> memory = {});

  /// Gives all idle memory back to the driver. It waits for a running kernel.
  Result<> trim();
  /// Leaves a device alone on which a kernel is running.
  Result<> close(Circumstances circumstances);
  bool is_closed() const { return closed_; }

private:
  using Lock = std::unique_lock<std::mutex>;

  /// What the calling thread is in the middle of.
  struct Region {
    const Device *device = nullptr;
    DeviceRange block;
    Kernel *kernel = nullptr; ///< set once it has run
    /// The read-ahead buffer holds the block for as long as this is the device's last write.
    std::optional<Ticket> copy_follows;
  };
  static Region &this_threads_region();

  /// Runs `operation` with the thread attached to the device, and rules on its failure.
  template <class Operation>
  auto attached(const Circumstances &circumstances, Operation operation) -> decltype(operation()) {
    auto result = [&]() -> decltype(operation()) {
      if (is_lost_) [[unlikely]]
        return std::unexpected(loss_);
      Result<bool> must_detach = backend_->attach();
      if (!must_detach) [[unlikely]]
        return without_retry(std::move(must_detach.error()), circumstances);
      auto outcome = operation();
      if (*must_detach)
        if (Result<> detached = backend_->detach(); outcome && !detached)
          return without_retry(std::move(detached.error()), circumstances);
      return outcome;
    }();
    if (!result) [[unlikely]]
      take_note(result.error(), circumstances);
    return result;
  }

  /// Rules on the failure of a call around an operation, which must not make that run again.
  std::unexpected<Failure> without_retry(Failure failure, Circumstances circumstances) const;
  void take_note(Failure &failure, const Circumstances &circumstances);
  std::unexpected<Failure> refuse(Step step, std::string what, std::string cure);
  Result<> check_range(DevicePointer address, std::size_t bytes);
  Result<DeviceRange> allocate_from_driver(std::size_t bytes, std::size_t capacity,
                                           Circumstances circumstances, bool holds_kernel_lock);
  Result<> evict(Lock &lock, bool all);
  Result<> trim_holding_kernel_lock();
  Result<> pin_buffers();
  Result<> wait(Lock &lock);
  Result<> release_scratch();
  Result<> launch_and_wait(Kernel &kernel, Launch &launch);

  const std::unique_ptr<Backend> backend_;
  const DeviceFacts facts_;
  const Judge &judge_;
  const bool plain_;

  /// Held from before a launch until its kernel has ended. Taken before `mutex_`.
  std::mutex kernel_mutex_;
  DeviceRange scratch_;
  std::atomic<bool> closed_{false};

  /// Guards what follows. Work is queued under it, so that tickets are in the queue's order; no
  /// wait happens under it.
  std::mutex mutex_;
  Pool pool_;
  bool pinning_was_tried_ = false;
  Staging staging_;
  std::byte *read_ahead_buffer_ = nullptr;
  Ticket last_write_ = 0; ///< a launch counts as a write
  Ticket last_lingering_upload_ = 0;
  Ticket finished_ = 0;

  std::atomic<const Kernel *> running_{nullptr};
  std::mutex loss_mutex_;
  std::atomic<bool> is_lost_{false};
  Failure loss_; ///< written once, before `is_lost_`
};

} // namespace gangway
