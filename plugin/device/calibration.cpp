#include "plugin/device/calibration.hpp"

#include <algorithm>

namespace gangway {

void Calibration::decide() {
  const CopyRoute staged = rate(CopyRoute::staged_non_temporal) > rate(CopyRoute::staged)
                               ? CopyRoute::staged_non_temporal
                               : CopyRoute::staged;
  const bool stages = rate(staged) > least_gain * rate(CopyRoute::driver);
  const bool is_confirmed = stages == (verdict_ != CopyRoute::driver);
  term_ = is_confirmed ? std::max(2 * term_, first_term) : first_term;
  verdict_ = stages ? staged : CopyRoute::driver;
  bytes_since_verdict_ = 0;
  slow_copies_ = 0;
}

void Calibration::record(std::uint64_t bytes, double seconds) {
  const double achieved = static_cast<double>(bytes) / std::max(seconds, 1e-9);
  if (is_on_trial()) {
    double &best = rates_[static_cast<int>(route())];
    best = std::max(best, achieved);
    if (++trial_ == trials)
      decide();
    return;
  }
  bytes_since_verdict_ += bytes;
  const bool was_slow = verdict_ != CopyRoute::driver && achieved < rate(CopyRoute::driver);
  slow_copies_ = was_slow ? slow_copies_ + 1 : 0;
  if (slow_copies_ == most_slow_copies)
    term_ = 0;
  if (bytes_since_verdict_ >= term_) {
    trial_ = 0;
    rates_ = {};
  }
}

} // namespace gangway
