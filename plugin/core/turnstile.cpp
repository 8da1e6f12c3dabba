#include "plugin/core/turnstile.hpp"

#include <algorithm>
#include <utility>

namespace gangway {
namespace {

bool disturb_each_other(SharedState one, SharedState other) {
  return one.owner != nullptr && one.owner == other.owner &&
         (one.setting == 0 || one.setting != other.setting);
}

} // namespace

Turnstile::Turnstile(std::size_t capacity, std::uint64_t loan_limit)
    : capacity_(std::min(capacity, most_kernels)), loan_limit_(loan_limit) {}

/// Also settles where the entrant's scratch memory would come from.
bool Turnstile::admits(Entrant &entrant) const {
  bool scratch_is_taken = false;
  std::uint64_t loans = entrant.scratch_bytes;
  for (const Entrant *other : inside()) {
    if (entrant.kernel == nullptr || other->kernel == nullptr ||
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

void Turnstile::wait_for_turn(std::unique_lock<Mutex> &lock, Entrant &entrant) {
  announce();
  entrant.had_company = count_ != 0;
  // In order of arrival, or a stream of kernels that suit each other would keep another out.
  const std::uint64_t number = next_number_++;
  changed_.wait(lock, [&] { return number == number_served_ && admits(entrant); });
  if (++number_served_ != next_number_)
    changed_.notify_all();
}

void Turnstile::enter(std::unique_lock<Mutex> &lock, Entrant &entrant) {
  entrant.had_company = entrant.borrows = false;
  if (count_ != 0 || number_served_ != next_number_) [[unlikely]]
    wait_for_turn(lock, entrant);
  inside_[count_++] = &entrant;
  entrant.is_inside = true;
}

void Turnstile::leave(Entrant &entrant) {
  if (!std::exchange(entrant.is_inside, false))
    return;
  if (--count_ != 0) [[unlikely]]
    *std::ranges::find(inside_, &entrant) = inside_[count_];
  if (number_served_ != next_number_)
    changed_.notify_all();
}

void Turnstile::announce() {
  for (Entrant *entrant : inside())
    entrant->had_company = true;
}

} // namespace gangway
