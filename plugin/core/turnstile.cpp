#include "plugin/core/turnstile.hpp"

#include <algorithm>
#include <utility>

namespace gangway {
namespace {

bool disturb_each_other(SharedState one, SharedState other) {
  return one.owner != nullptr && one.owner == other.owner &&
         (one.setting == 0 || one.setting != other.setting);
}

bool excludes_others(const Turnstile::Entrant &entrant) {
  return entrant.kernel == nullptr || entrant.runs_alone || entrant.needs_host;
}

} // namespace

Turnstile::Turnstile(std::size_t capacity, std::uint64_t loan_limit)
    : capacity_(std::min(capacity, most_kernels)), loan_limit_(loan_limit) {}

/// Also settles where the entrant's scratch memory would come from.
bool Turnstile::admits(Entrant &entrant) const {
  if (entrant.needs_host && device_waits_ != 0)
    return false;
  bool scratch_is_taken = false;
  std::uint64_t loans = entrant.scratch_bytes;
  for (const Entrant *other : inside()) {
    if (excludes_others(entrant) || excludes_others(*other) ||
        disturb_each_other(entrant.state, other->state))
      return false;
    if (other->borrows)
      loans += other->scratch_bytes;
    else if (other->scratch_bytes != 0)
      scratch_is_taken = true;
  }
  entrant.borrows = scratch_is_taken && entrant.scratch_bytes != 0;
  return count_ < capacity_ && (!entrant.borrows || (entrant.may_borrow && loans <= loan_limit_));
}

void Turnstile::enter(std::unique_lock<std::mutex> &lock, Entrant &entrant) {
  announce();
  entrant.had_company = count_ != 0;
  // In order of arrival, or a stream of kernels that suit each other would keep another out.
  Waiter self;
  (first_waiter_ != nullptr ? last_waiter_->next : first_waiter_) = &self;
  last_waiter_ = &self;
  self.turn.wait(lock, [&] { return first_waiter_ == &self && admits(entrant); });
  first_waiter_ = self.next;
  if (first_waiter_ == nullptr)
    last_waiter_ = nullptr;
  wake_first();
  inside_[count_++] = &entrant;
  entrant.is_inside = true;
}

void Turnstile::leave(Entrant &entrant) {
  if (!std::exchange(entrant.is_inside, false))
    return;
  if (--count_ != 0) [[unlikely]]
    *std::ranges::find(inside_, &entrant) = inside_[count_];
  wake_first();
}

bool Turnstile::begin_device_wait() {
  if (std::ranges::any_of(inside(), &Entrant::needs_host))
    return false;
  ++device_waits_;
  return true;
}

void Turnstile::end_device_wait() {
  if (--device_waits_ == 0)
    wake_first();
}

void Turnstile::announce() {
  for (Entrant *entrant : inside())
    entrant->had_company = true;
}

} // namespace gangway
