#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/image/image_cache.hpp"
#include "plugin/policy/error_handler.hpp"
#include "plugin/device/memory_pool.hpp"
#include "plugin/runtime/settings.hpp"
#include "plugin/device/staging.hpp"
#include "plugin/device/launch_gate.hpp"

#include <atomic>
#include <mutex>

namespace gangway {

/// A kernel, and what its regions have done so far. Owned by a face.
struct Kernel {
  std::string name;
  KernelInfo info;
  /// How many more read-ahead copies may go unused before the kernel stops getting them.
  std::atomic<int> read_ahead_credit{2};
  /// For how many more launches other work is expected beside it. Guarded by the Device's lock.
  int company_credit = 2;
};

struct Launch {
  LaunchShape shape;
  /// A smaller shape would do, so `retry` is a possible verdict.
  bool can_shrink = false;
  /// The caller's words, which `run` may change.
  std::span<std::uint64_t> arguments;
  /// Device memory that only this launch uses. Its address is added to each argument whose bit is
  /// set.
  std::size_t scratch_bytes = 0;
  unsigned scratch_arguments = 0;
  HostRpc *host_rpc = nullptr;
  SharedState shared_state;
  /// The program's own threads go on meanwhile, and may need the processor.
  bool in_background = false;
  /// The kernel waits for copies that its attendant makes. It runs alone.
  bool needs_copies = false;
  /// The kernel may use up what all kernels of the device share, such as its heap.
  bool runs_alone = false;
  /// For the check. They start at an offset in the scratch memory.
  const StackLayout *stacks = nullptr;
};

/// An open device and the fast path over it: pooled memory, scratch memory that is kept between
/// launches, staged uploads, read-ahead and overlap. docs/architecture.md has the rules.
///
/// A call returns with its work finished, except for a small upload inside a region. Every failure
/// has its verdict, and after a fatal one from the driver the device stays lost. Thread-safe.
/// Kernels from several threads overlap, each in a queue of its own.
class Device {
public:
  /// Only a block of at most this size is read back behind its kernel, or through pinned memory.
  static constexpr std::size_t largest_read_ahead = 32 << 10;

  Device(std::unique_ptr<Backend> backend, DeviceInfo info, const Settings &settings,
         const ErrorHandler &errors);

  const DeviceInfo &info() const { return info_; }
  bool is_plain() const { return plain_; }
  /// Whether the driver checks the program's accesses, and wants to know what memory is for.
  bool is_checked() const { return labeller_.data != nullptr; }
  /// For such a driver, in place of what `allocate` has told it.
  void label(DeviceRange data, std::uint64_t host_address, const char *name) const {
    labeller_.data(address_of(data.start), data.size, host_address, name);
  }
  /// For a front end, which knows a program's regions from other kernels.
  void count_region() const {
    if (is_checked()) [[unlikely]]
      ++regions_checked;
  }
  static inline std::atomic<std::uint64_t> regions_checked{0};
  LoadOptions with_cache(LoadOptions options) const {
    options.cache = &cache_;
    return options;
  }

  Result<DevicePointer> allocate(std::size_t bytes);
  /// Where the stock runtime's release would wait for other libraries' work, so does this.
  Result<> release(DevicePointer pointer);
  /// Host memory that the device can reach.
  Result<std::byte *> allocate_pinned(std::size_t bytes);
  Result<> release_pinned(std::byte *memory);
  /// Pinning the program's memory is an optimisation: gives the device's address for it, or null.
  Result<void *> pin(void *memory, std::size_t bytes);
  Result<> unpin(void *memory);
  Result<std::byte *> allocate_managed(std::size_t bytes);
  Result<> release_managed(std::byte *memory);
  /// Whether the range lies in a live allocation.
  bool holds(DevicePointer address, std::size_t bytes = 1);
  /// Whether kernels can use the range: it is ours, or the program had it from the driver.
  Result<bool> reaches(DeviceRange range);
  /// What the pool keeps idle counts as free.
  Result<std::size_t> available_bytes();
  Result<> upload(DevicePointer to, const void *from, std::size_t bytes);
  Result<> download(void *to, DevicePointer from, std::size_t bytes);
  Result<> copy(DevicePointer to, DevicePointer from, std::size_t bytes,
                Attachment attachment = Attachment::lasting);
  Result<> fill(DevicePointer to, unsigned char value, std::size_t bytes);
  /// False, with nothing done, if it must be copied row by row.
  Result<bool> copy_rect(const RectCopy &rect);

  /// Call before the program learns these addresses. Another thread's region may have mapped their
  /// data, and a library would not wait for that upload.
  Result<> await_uploads(std::span<const void *const> addresses);

  /// This thread will allocate and upload a region's data, and then call `run`.
  void begin_region();
  /// Names what the region will download, in place of its last allocation. It may be empty.
  void expect_download(DeviceRange range);
  /// True from `begin_region` until the kernel has been launched.
  bool is_preparing_region() const;
  Result<> run(Kernel &kernel, const Launch &launch);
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
  auto load_step(const ErrorContext &context, Operation operation) {
    return attached(context, [&] {
      return errors_.attempt(
          context, [&] { return operation(*backend_); }, [&] { return trim(); });
    });
  }

  /// Runs an allocation on the back end that only overlap needs. Null if it can't be had.
  template <class Allocation>
  auto spare(Allocation allocation) {
    using Outcome = decltype(allocation(*backend_));
    const Outcome none = typename Outcome::value_type{};
    Outcome memory = plain_ ? none : attached({.step = Step::allocate, .optional = true}, [&] {
      return allocation(*backend_);
    });
    return memory || memory.error().verdict != Verdict::proceed ? memory : none;
  }

  /// For work that the fast path has no part in: one try, and a verdict.
  template <class Operation>
  auto on_backend(Step step, Operation operation) {
    return attached({.step = step, .retried = true}, [&] { return operation(*backend_); });
  }
  /// Call inside `on_backend` before such work on device memory: it must follow the uploads that
  /// linger.
  Result<> admit_outside_work(std::span<const DeviceRange> touched);
  /// Only for what needs no attachment.
  Backend &backend() { return *backend_; }
  /// Makes the thread's own calls to the vendor go to this device.
  Result<> make_current();

  /// `memory` is what was allocated for the module at the step `load`, if anything.
  Result<> unload(ModuleHandle module, std::span<const DevicePointer> memory = {});

  /// Gives all idle memory back to the driver. It waits for running kernels.
  Result<> trim();
  /// Leaves a device alone on which a kernel is running.
  Result<> close(ErrorContext context);
  /// Whether some thread is inside the driver for a copy.
  bool is_copying();
  /// Whether some thread is in a region or a copy.
  bool is_busy();
  /// False after a reset, and while a kernel runs that may use the objects and may never end.
  bool can_run_destructors();
  /// Whether anything that `allocate` gave is still in use.
  bool holds_blocks();
  /// Likewise, but for the blocks of the regions that are in progress.
  bool holds_lasting_blocks();
  /// The driver's answer, if it has shut down because the process is exiting. It has no verdict.
  std::optional<Failure> find_driver_gone();
  bool is_closed() const { return closed_; }

private:
  using Lock = std::unique_lock<std::mutex>;

  struct Queue {
    QueueHandle handle{};
    int kernels = 0;
    /// Threads that wait for it, other than for a kernel of theirs.
    int waiters = 0;
    Ticket last_lingering_upload = 0;
    /// Pinned memory for a small download. Null while a waiter has it, or if there is none.
    std::byte *landing = nullptr;

    bool has_waiters() const { return waiters != 0; }
    bool is_idle() const { return kernels == 0 && !has_waiters(); }
  };

  /// What the calling thread is in the middle of.
  struct Region {
    const Device *device = nullptr;
    DeviceRange block;
    Kernel *kernel = nullptr; ///< set once it has run
    /// The read-ahead buffer holds the block for as long as this is the device's last write.
    Ticket copy_follows = 0;
    /// Set once it has allocated. It outlasts `end_region`, which may come before a release.
    MemoryPool::RegionId id = 0;
  };
  static Region &this_threads_region();

  /// Runs `operation` with the thread attached to the device, and rules on its failure.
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
      take_note(result.error(), context);
    return result;
  }

  /// Rules on the failure of a call around an operation, which must not make that run again.
  std::unexpected<Failure> without_retry(Failure failure, ErrorContext context) const;
  void take_note(Failure &failure, const ErrorContext &context);
  std::unexpected<Failure> refuse(Step step, std::string_view what, std::string_view cure);
  Result<> check_range(DevicePointer address, std::size_t bytes);
  void name_kernels(Failure &failure);
  void await_news_of_kernels();
  Result<DeviceRange> allocate_from_driver(std::size_t bytes, std::size_t capacity,
                                           ErrorContext context, bool is_for_launch);
  Result<DevicePointer> allocate_new(std::size_t bytes, std::size_t capacity,
                                     MemoryPool::RegionId region);
  Result<> settle_pool(Lock &lock, bool may_wait = true);
  /// Call between the turnstile's `begin_device_wait` and `end_device_wait`, or alone inside it.
  Result<> wait_for_device(Lock &lock);
  Result<> evict(Lock &lock, bool all);
  /// Waits until `alone` is inside the turnstile, where it stays, and frees all idle memory.
  Result<> trim_as(LaunchGate::PendingLaunch &alone);
  Result<> release_large_scratch();
  bool has_background_kernel() const;
  Result<> need_buffers();

  bool has_lingering_uploads() const { return finished_ < last_lingering_upload_; }
  Result<Queue *> queue_without_kernel(const Queue *other_than);
  Result<Queue *> queue_for_copy();
  Result<Queue *> queue_for_kernel(Lock &lock, const LaunchGate::PendingLaunch &pending);
  Result<> make_way_for_copies(LaunchGate::PendingLaunch &pending);
  enum class Wait { queue, asleep, device };
  Result<> wait(QueueHandle queue, Wait kind = Wait::queue);
  /// Releases the lock, calls `work` with the queue and its landing if that is free, and notes that
  /// `work` has waited for the queue. It takes the lock again.
  template <class Work>
  Result<> wait_in(Lock &lock, Queue &queue, Work work);
  /// The same, for `add_work` and a wait.
  template <class AddWork>
  Result<> finish(Lock &lock, Queue &queue, AddWork add_work);
  Result<> finish_lingering_uploads(Lock &lock);

  void label_stacks(StackLayout stacks, DevicePointer scratch) const;
  Result<> release_scratch();
  Result<DevicePointer> borrow_scratch(Lock &lock, LaunchGate::PendingLaunch &pending, bool can_shrink);
  Result<DevicePointer> enter(Lock &lock, LaunchGate::PendingLaunch &pending, bool can_shrink);
  Result<> launch_and_wait(Lock &lock, LaunchGate::PendingLaunch &pending, const Launch &launch);
  Result<> run_once(Kernel &kernel, const Launch &launch, bool may_retry);
  Result<> run_again(Kernel &kernel, const Launch &launch, Failure failure);

  const std::unique_ptr<Backend> backend_;
  const DeviceInfo info_;
  const ErrorHandler &errors_;
  const bool plain_;
  const ImplicitOrder implicit_order_;
  const Labeller labeller_;
  const ImageCache cache_;
  std::atomic<bool> closed_{false};
  /// Belongs to whoever the turnstile has given it to.
  DeviceRange scratch_;

  /// Guards what follows. No wait happens under it.
  std::mutex mutex_;
  MemoryPool pool_;
  LaunchGate gate_;
  /// One for each kernel, and one for copies. They are opened when first needed.
  std::array<Queue, LaunchGate::most_kernels + 1> all_queues_;
  std::span<Queue> queues_{all_queues_.data(), 1};
  bool can_open_queue_;
  /// Takes the next piece of work, and has all the uploads that linger. If the first queue is the
  /// default stream, it is always that one.
  Queue *front_ = all_queues_.data();
  bool pinning_was_tried_ = false;
  Staging staging_;
  std::byte *read_ahead_buffer_ = nullptr;
  Ticket last_write_ = 0; ///< a launch counts as a write
  Ticket last_lingering_upload_ = 0;
  /// The last lingering upload that is known to have arrived.
  Ticket finished_ = 0;

  std::mutex loss_mutex_;
  std::atomic<bool> is_lost_{false};
  Failure loss_; ///< written once, before `is_lost_`
};

} // namespace gangway
