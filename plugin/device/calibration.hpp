#pragma once

#include <array>
#include <cstdint>

namespace gangway {

/// The ways to copy pageable memory.
enum class CopyRoute { staged, staged_non_temporal, driver };

/// Chooses the route for one kind of large copy, by timing the program's own copies. A trial gives
/// each route a third of one copy, since a program's arrays differ: some have untouched pages, or
/// lie on another NUMA node. The driver's route is kept unless another is clearly faster in most
/// trials. They are repeated ever more seldom, and at once if staging falls behind. A plain value;
/// not thread-safe.
class Calibration {
public:
  static constexpr int routes = 3;
  /// Each route comes first in one of them.
  static constexpr int trials = routes;
  static constexpr double least_gain = 1.1;
  /// The bytes for which a first verdict holds. One that is confirmed holds twice as long.
  static constexpr std::uint64_t first_term = std::uint64_t{4} << 30;
  /// The trials start again after this many staged copies in a row that the driver would have
  /// beaten.
  static constexpr int most_slow_copies = 3;

  /// Bytes a second, in the order of CopyRoute.
  using Rates = std::array<double, routes>;

  bool is_on_trial() const { return trial_ < trials; }
  /// The route for the first, second or last third of the next trial.
  CopyRoute route_for_third(int third) const {
    return static_cast<CopyRoute>((trial_ + third) % routes);
  }
  void record_trial(const Rates &rates);

  /// These three are for the time between trials.
  CopyRoute verdict() const { return verdict_; }
  /// Takes the time of a copy by the verdict's route. The driver's is not used.
  void record(std::uint64_t bytes, double seconds);
  /// The median of a route's trials.
  double rate(CopyRoute route) const;

private:
  /// The median, over the trials, of a route's rate over the driver's.
  double gain(CopyRoute route) const;

  int trial_ = 0;
  std::array<Rates, trials> rates_{};
  CopyRoute verdict_ = CopyRoute::driver;
  std::uint64_t term_ = 0;
  std::uint64_t bytes_since_verdict_ = 0;
  int slow_copies_ = 0;
};

} // namespace gangway
