#include "plugin/device/launch_gate.hpp"

#include <utility>

namespace gangway {
namespace {

bool disturb_each_other(SharedState one, SharedState other) {
  return one.owner != nullptr && one.owner == other.owner &&
         (one.setting == 0 || one.setting != other.setting);
}

bool excludes_others(const PendingLaunch &pending) {
  return pending.kernel == nullptr || pending.runs_alone || pending.needs_host;
}

} // namespace

LaunchGate::LaunchGate(std::size_t capacity, std::uint64_t loan_limit)
    : capacity_(std::min(capacity, most_kernels)), loan_limit_(loan_limit) {}

/// Also settles where the launch's scratch memory would come from.
bool LaunchGate::admits(PendingLaunch &pending) const {
  if (pending.needs_host && device_waits_ != 0)
    return false;
  bool scratch_is_taken = false;
  std::uint64_t loans = pending.scratch_bytes;
  for (const PendingLaunch *other : inside()) {
    if (excludes_others(pending) || excludes_others(*other) ||
        disturb_each_other(pending.state, other->state))
      return false;
    if (other->borrows)
      loans += other->scratch_bytes;
    else if (other->scratch_bytes != 0)
      scratch_is_taken = true;
  }
  pending.borrows = scratch_is_taken && pending.scratch_bytes != 0;
  return count_ < capacity_ && (!pending.borrows || (pending.may_borrow && loans <= loan_limit_));
}

void LaunchGate::enter(std::unique_lock<std::mutex> &lock, PendingLaunch &pending) {
  announce();
  pending.was_overlapped = count_ != 0;
  // In order of arrival, or a stream of kernels that suit each other would keep another out.
  Waiter self;
  (first_waiter_ != nullptr ? last_waiter_->next : first_waiter_) = &self;
  last_waiter_ = &self;
  self.turn.wait(lock, [&] { return first_waiter_ == &self && admits(pending); });
  first_waiter_ = self.next;
  if (first_waiter_ == nullptr)
    last_waiter_ = nullptr;
  wake_first();
  inside_[count_++] = &pending;
  pending.is_inside = true;
}

void LaunchGate::leave(PendingLaunch &pending) {
  if (!std::exchange(pending.is_inside, false))
    return;
  if (--count_ != 0)
    *std::ranges::find(inside_, &pending) = inside_[count_];
  wake_first();
}

bool LaunchGate::begin_device_wait() {
  if (std::ranges::any_of(inside(), &PendingLaunch::needs_host))
    return false;
  ++device_waits_;
  return true;
}

void LaunchGate::end_device_wait() {
  if (--device_waits_ == 0)
    wake_first();
}

void LaunchGate::announce() {
  for (PendingLaunch *pending : inside())
    pending->was_overlapped = true;
}

} // namespace gangway
