#include "plugin/device/queue_pool.hpp"

namespace gangway {

Result<> QueuePool::wait(QueueHandle queue, Wait kind) {
  if (kind == Wait::asleep) {
    Result<> slept = device_.errors().attempt({.step = Step::wait, .optional = true},
                                              [&] { return device_.backend().wait(queue, kind); });
    if (slept || slept.error().verdict != Verdict::proceed)
      return slept;
    kind = Wait::queue;
  }
  Result<> result = device_.backend().wait(queue, kind);
  if (!result)
    device_.errors().rule(result.error(), {.step = Step::wait});
  return result;
}

Result<> QueuePool::finish_in_flight_uploads(DeviceLock &lock) {
  if (!has_in_flight_uploads())
    return {};
  return finish(lock, *front_, [](QueueHandle) { return Result<>{}; });
}

/// An idle queue other than the front one; the front one, if no other can be had.
Result<QueuePool::Queue *> QueuePool::queue_without_kernel() {
  for (Queue &queue : queues_)
    if (queue.is_idle() && &queue != front_)
      return &queue;
  if (!can_open_queue_ || queues_.size() == all_queues_.size())
    return front_;
  Result<QueueHandle> handle = device_.errors().attempt(
      {.step = Step::launch, .optional = true}, [&] { return device_.backend().open_queue(); });
  if (handle) {
    queues_ = std::span(all_queues_).first(queues_.size() + 1);
    queues_.back().handle = *handle;
    return &queues_.back();
  }
  can_open_queue_ = false;
  GANGWAY_TRY(unless_ignored(std::move(handle)));
  return front_;
}

Result<QueuePool::Queue *> QueuePool::queue_for_copy() {
  if (!device_.gate.inside().empty())
    device_.gate.announce();
  if (!front_->is_idle() && !has_in_flight_uploads() &&
      !device_.implicit_order().uses_default_stream)
    front_ = GANGWAY_TRY(queue_without_kernel());
  return front_;
}

/// A kernel that joins its uploads in their queue saves a wait, but then other work can't tell that
/// they have arrived until the kernel has ended. So only a kernel that is usually alone does that.
Result<QueuePool::Queue *> QueuePool::queue_for_kernel(DeviceLock &lock,
                                                       const PendingLaunch &pending) {
  if (!pending.was_overlapped && !pending.in_background &&
      (device_.is_plain() || (pending.kernel->overlap_credit == 0 && !front_->has_waiters())))
    return front_;
  if (device_.implicit_order().uses_default_stream)
    return queue_without_kernel();
  GANGWAY_TRY(finish_in_flight_uploads(lock));
  // What is in flight now is other threads', and came later than this region.
  if (front_->is_idle() && !has_in_flight_uploads())
    return front_;
  return queue_without_kernel();
}

/// A kernel that waits for copies needs a second queue even on the plain path.
Result<> QueuePool::make_way_for_copies(PendingLaunch &pending) {
  pending.was_overlapped = can_open_queue_ = true;
  if (queues_.size() == 1 && GANGWAY_TRY(queue_without_kernel()) == front_)
    return device_.refuse(Step::launch, "it needs a second queue, and the driver gives none",
                          "look for other users of the GPU");
  return {};
}

} // namespace gangway
