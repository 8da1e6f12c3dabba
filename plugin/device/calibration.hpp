#pragma once

#include <array>
#include <cstdint>

namespace gangway {

/// The ways to copy pageable memory, in the order in which they are tried. The driver's is last, so
/// that it meets the warmest caches and pages.
enum class CopyRoute { staged, staged_non_temporal, driver };

/// Chooses the route for one kind of large copy, by timing the program's own copies. Each route is
/// tried twice, and the driver's is kept unless another is clearly faster. The trials are repeated
/// ever more seldom, and at once if staging falls behind. A plain value; not thread-safe.
class Calibration {
public:
  static constexpr int trials = 6;
  static constexpr double least_gain = 1.1;
  /// The bytes for which a first verdict holds. One that is confirmed holds twice as long.
  static constexpr std::uint64_t first_term = std::uint64_t{4} << 30;
  /// The trials start again after this many staged copies in a row that the driver would have
  /// beaten.
  static constexpr int most_slow_copies = 3;

  bool is_on_trial() const { return trial_ < trials; }
  /// The route for the next copy.
  CopyRoute route() const { return is_on_trial() ? static_cast<CopyRoute>(trial_ % 3) : verdict_; }
  /// Takes the time of a copy by `route`. Outside a trial, the driver's time is not used.
  void record(std::uint64_t bytes, double seconds);
  /// The best of a route's last trials, in bytes a second.
  double rate(CopyRoute route) const { return rates_[static_cast<int>(route)]; }

private:
  void decide();

  int trial_ = 0;
  std::array<double, 3> rates_{};
  CopyRoute verdict_ = CopyRoute::driver;
  std::uint64_t term_ = 0;
  std::uint64_t bytes_since_verdict_ = 0;
  int slow_copies_ = 0;
};

} // namespace gangway
