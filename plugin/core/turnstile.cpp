#include "plugin/core/turnstile.hpp"

namespace gangway {
namespace {

bool disturb_each_other(SharedState one, SharedState other) {
  return one.owner != nullptr && one.owner == other.owner &&
         (one.setting == 0 || one.setting != other.setting);
}

} // namespace

Turnstile::Turnstile(std::size_t capacity, std::uint64_t loan_limit)
    : capacity_(capacity), loan_limit_(loan_limit) {
  inside_.reserve(capacity);
}

/// Also settles where the entrant's scratch memory would come from.
bool Turnstile::admits(Entrant &entrant) const {
  bool scratch_is_taken = false;
  std::uint64_t loans = entrant.scratch_bytes;
  for (const Entrant *other : inside_) {
    if (entrant.kernel == nullptr || other->kernel == nullptr ||
        disturb_each_other(entrant.state, other->state))
      return false;
    if (other->borrows)
      loans += other->scratch_bytes;
    else if (other->scratch_bytes != 0)
      scratch_is_taken = true;
  }
  entrant.borrows = scratch_is_taken && entrant.scratch_bytes != 0;
  return inside_.size() < capacity_ &&
         (!entrant.borrows || (entrant.may_borrow && loans <= loan_limit_));
}

void Turnstile::enter(std::unique_lock<std::mutex> &lock, Entrant &entrant) {
  announce();
  entrant.had_company = !inside_.empty();
  // In order of arrival, or a stream of kernels that suit each other would keep another out.
  const std::uint64_t number = next_number_++;
  changed_.wait(lock, [&] { return number == number_served_ && admits(entrant); });
  inside_.push_back(&entrant);
  entrant.is_inside = true;
  if (++number_served_ != next_number_)
    changed_.notify_all();
}

void Turnstile::leave(Entrant &entrant) {
  std::erase(inside_, &entrant);
  entrant.is_inside = false;
  if (number_served_ != next_number_)
    changed_.notify_all();
}

void Turnstile::announce() {
  for (Entrant *entrant : inside_)
    entrant->had_company = true;
}

} // namespace gangway
