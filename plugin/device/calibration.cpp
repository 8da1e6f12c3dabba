#include "plugin/device/calibration.hpp"

#include <algorithm>

namespace gangway {
namespace {

template <class Figure>
double median(const std::array<Calibration::Rates, Calibration::trials> &trials, Figure figure) {
  std::array<double, Calibration::trials> figures{};
  std::ranges::transform(trials, figures.begin(), figure);
  std::ranges::sort(figures);
  return figures[figures.size() / 2];
}

} // namespace

double Calibration::rate(CopyRoute route) const {
  return median(rates_, [&](const Rates &trial) { return trial[static_cast<int>(route)]; });
}

double Calibration::gain(CopyRoute route) const {
  return median(rates_, [&](const Rates &trial) {
    return trial[static_cast<int>(route)] / trial[static_cast<int>(CopyRoute::driver)];
  });
}

void Calibration::record_trial(const Rates &rates) {
  rates_[trial_++] = rates;
  if (is_on_trial())
    return;
  const CopyRoute staged = gain(CopyRoute::staged_non_temporal) > gain(CopyRoute::staged)
                               ? CopyRoute::staged_non_temporal
                               : CopyRoute::staged;
  const bool stages = gain(staged) > least_gain;
  const bool is_confirmed = stages == (verdict_ != CopyRoute::driver);
  term_ = is_confirmed ? std::max(2 * term_, first_term) : first_term;
  verdict_ = stages ? staged : CopyRoute::driver;
  bytes_since_verdict_ = 0;
  slow_copies_ = 0;
}

void Calibration::record(std::uint64_t bytes, double seconds) {
  bytes_since_verdict_ += bytes;
  const bool was_slow = verdict_ != CopyRoute::driver &&
                        static_cast<double>(bytes) < seconds * rate(CopyRoute::driver);
  slow_copies_ = was_slow ? slow_copies_ + 1 : 0;
  if (slow_copies_ == most_slow_copies)
    term_ = 0;
  if (bytes_since_verdict_ >= term_)
    trial_ = 0;
}

} // namespace gangway
