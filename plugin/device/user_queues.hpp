#pragma once

#include "plugin/device/launcher.hpp"

#include <list>

namespace gangway {

class StackSnapshots;

/// The queues of one device that the program names and waits for itself: OpenACC's, and those of
/// `interop`. Work that is added to one may be in flight when the call returns, except on the plain
/// path. Where the back end can run ahead, its queues hold the work. Elsewhere a thread for each
/// queue makes ordinary copies and launches, one after the other. Every failure has its verdict.
/// Thread-safe.
class UserQueues {
public:
  struct Callback {
    void (*function)(void *);
    void *argument;
  };
  struct Queue;

  UserQueues(DeviceContext &device, TransferEngine &transfers, Launcher &launcher);
  UserQueues(const UserQueues &) = delete;
  UserQueues &operator=(const UserQueues &) = delete;
  ~UserQueues();

  /// The queue's thread, if it has one, calls `on_failure` before any waiter learns of that
  /// failure.
  Result<Queue *> open(std::function<void(const Failure &)> on_failure = {});
  /// Waits for it first, unless a reset has taken it away.
  Result<> close(Queue &queue);

  Result<> upload(Queue &queue, DevicePointer to, const void *from, std::size_t bytes);
  Result<> download(Queue &queue, void *to, DevicePointer from, std::size_t bytes);
  Result<> copy(Queue &queue, DevicePointer to, DevicePointer from, std::size_t bytes);
  bool has_threads() const { return !device_.is_plain() && !device_.backend().can_run_ahead(); }
  /// For queues without threads. Where the back end runs ahead, the kernel may have no scratch
  /// memory, host RPC or shared state.
  Result<> launch(Queue &queue, Kernel &kernel, const Launch &launch);
  /// For queues with threads. `run` must return when the kernel has ended.
  Result<> launch_in_thread(Queue &queue, const Kernel &kernel, std::function<Result<>()> run);
  /// A thread that finds the queue's earlier work finished runs the callback. It may use the
  /// device.
  Result<> call_after(Queue &queue, Callback callback);
  /// Later work of `second` follows what `first` has now.
  Result<> order(Queue &first, Queue &second);

  Result<bool> is_idle(Queue &queue);
  Result<> wait(Queue &queue);
  /// Waits for those that synchronous work must follow: the back end's, but for a non-blocking one
  /// that the program has put in. Not so inside a callback. Of a queue's thread it only gives the
  /// failure: as with GCC's plugin for AMD, nothing follows that by itself.
  Result<> drain() {
    return is_in_use_.load(std::memory_order_relaxed) ? wait_for_each(false) : Result<>{};
  }
  /// Waits for every queue, unless a reset has taken them away.
  Result<> wait_for_all();

  /// The vendor's handle, to which the program may add work at any time from then on.
  Result<void *> expose(Queue &queue);
  /// Puts a queue of the program's in its place.
  Result<> adopt(Queue &queue, void *native);

  /// Whether the calling thread is inside a callback of one of these queues.
  bool runs_callback();
  bool holds_callbacks();
  /// Names the kernels that may be in flight.
  std::vector<std::string> kernel_names();

private:
  template <class AddWork>
  Result<> add(Queue &queue, Step step, std::initializer_list<DeviceRange> touched,
               AddWork add_work);
  Result<> add_job(Queue &queue, std::function<Result<>()> job);
  Result<> upload_in_thread(Queue &queue, DevicePointer to, const void *from, std::size_t bytes);
  Result<> download_in_thread(Queue &queue, void *to, DevicePointer from, std::size_t bytes);
  Result<QueueHandle> handle_of(Queue &queue);
  std::optional<QueueHandle> existing_handle(const Queue &queue);
  /// The queue's count of work, if any of that may be unfinished.
  std::optional<Ticket> pending(const Queue &queue);
  void run_callback(Callback callback);
  void note_finished(Queue &queue, Ticket ticket);
  Result<> wait_for_each(bool all);
  Result<bool> may_be_temporary(const void *memory);

  DeviceContext &device_;
  TransferEngine &transfers_;
  Launcher &launcher_;
  std::atomic<bool> is_in_use_{false};
  const std::unique_ptr<StackSnapshots> snapshots_;
  /// Guards the list and the queues. No driver is called under it, but to open a queue.
  std::mutex mutex_;
  /// A closed one stays, to be opened again.
  std::list<Queue> queues_;
};

} // namespace gangway
