#pragma once

#include "plugin/device/device_context.hpp"
#include "plugin/device/staging.hpp"

namespace gangway {

/// Gangway's own queues on one device, and the choice of one for each copy and kernel. Owned by the
/// Device. Every function but `wait` needs the device's lock; one that takes it may release it.
///
/// Only in-flight uploads need an order between queues: all other work is finished when its call
/// returns. They all lie in the front queue, so later work either joins that queue or waits for it.
///
/// Where the first queue is the vendor's default stream, it takes all copies and each kernel that
/// is expected to be alone. Any other kernel goes to another queue, behind an event in the first.
class QueuePool {
public:
  /// A queue for each kernel, and one for copies. They are opened when first needed.
  static constexpr std::size_t most_queues = LaunchGate::most_kernels + 1;

  struct Queue {
    QueueHandle handle{};
    int kernels = 0;
    /// Threads that wait for it, other than for a kernel of theirs.
    int waiters = 0;
    Ticket last_in_flight_upload = 0;

    bool has_waiters() const { return waiters != 0; }
    bool is_idle() const { return kernels == 0 && !has_waiters(); }
  };

  explicit QueuePool(DeviceContext &device) : device_(device), can_open_queue_(!device.is_plain()) {
    front_->handle = device.backend().first_queue();
  }

  /// The queue that takes the next piece of work, and has all in-flight uploads.
  Queue &front() const { return *front_; }
  bool are_idle() const { return std::ranges::all_of(queues_, &Queue::is_idle); }
  bool has_waiters() const { return std::ranges::any_of(queues_, &Queue::has_waiters); }

  Result<Queue *> queue_for_copy();
  Result<Queue *> queue_for_kernel(DeviceLock &lock, const PendingLaunch &pending);
  /// Call first for a kernel that waits for copies which the host makes meanwhile.
  Result<> make_way_for_copies(PendingLaunch &pending);

  /// The last in-flight upload that is known to have arrived.
  Ticket finished() const { return finished_; }
  bool has_in_flight_uploads() const { return finished_ < last_in_flight_upload_; }
  void note_in_flight(Queue &queue, Ticket upload) {
    queue.last_in_flight_upload = last_in_flight_upload_ = upload;
  }
  void note_finished(Ticket upload) { finished_ = std::max(finished_, upload); }
  Result<> finish_in_flight_uploads(DeviceLock &lock);

  Result<> wait(QueueHandle queue, Wait kind = Wait::queue);
  /// With the lock released, calls `add_work` with the queue's handle, waits for the queue, and
  /// then calls `use_result`.
  template <class AddWork, class UseResult = void (*)()>
  Result<> finish(DeviceLock &lock, Queue &queue, AddWork add_work, UseResult use_result = [] {}) {
    const Ticket uploads = queue.last_in_flight_upload;
    ++queue.waiters;
    lock.unlock();
    Result<> result = add_work(queue.handle);
    if (result)
      result = wait(queue.handle);
    if (result)
      use_result();
    lock.lock();
    --queue.waiters;
    if (result)
      note_finished(uploads);
    return result;
  }

private:
  Result<Queue *> queue_without_kernel();

  DeviceContext &device_;
  std::array<Queue, most_queues> all_queues_;
  std::span<Queue> queues_{all_queues_.data(), 1};
  bool can_open_queue_;
  Queue *front_ = all_queues_.data();
  Ticket last_in_flight_upload_ = 0;
  Ticket finished_ = 0;
};

} // namespace gangway
