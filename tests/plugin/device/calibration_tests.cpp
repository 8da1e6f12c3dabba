#include "plugin/device/calibration.hpp"

#include <gtest/gtest.h>

#include <set>

namespace gangway {
namespace {

using Rates = Calibration::Rates;

constexpr std::uint64_t gibibyte = 1 << 30;

void copy(Calibration &calibration, std::uint64_t bytes, const Rates &rates) {
  calibration.record(bytes,
                     static_cast<double>(bytes) / rates[static_cast<int>(calibration.verdict())]);
}

CopyRoute run_trials(Calibration &calibration, const std::array<Rates, 3> &trials) {
  for (const Rates &rates : trials) {
    EXPECT_TRUE(calibration.is_on_trial());
    calibration.record_trial(rates);
  }
  EXPECT_FALSE(calibration.is_on_trial());
  return calibration.verdict();
}

std::uint64_t bytes_until_trials(Calibration &calibration, const Rates &rates) {
  std::uint64_t bytes = 0;
  for (; !calibration.is_on_trial() && bytes < 1000 * gibibyte; bytes += gibibyte)
    copy(calibration, gibibyte, rates);
  return bytes;
}

TEST(Calibration, KeepsTheDriverUnlessStagingIsClearlyFaster) {
  for (const auto &[rates, verdict] : {std::pair{Rates{20, 18, 4}, CopyRoute::staged},
                                       {{18, 25, 12}, CopyRoute::staged_non_temporal},
                                       {{12.5, 13, 12}, CopyRoute::driver},
                                       {{20, 25, 90}, CopyRoute::driver}}) {
    Calibration calibration;
    EXPECT_EQ(run_trials(calibration, {rates, rates, rates}), verdict);
  }
}

TEST(Calibration, GivesEachRouteEachThird) {
  Calibration calibration;
  std::set<std::pair<CopyRoute, int>> seen;
  for (; calibration.is_on_trial(); calibration.record_trial({1, 1, 1}))
    for (int third = 0; third < 3; ++third)
      seen.emplace(calibration.route_for_third(third), third);
  EXPECT_EQ(seen.size(), 9);
}

TEST(Calibration, IsNotMisledByOneOddCopy) {
  Calibration untouched_pages;
  EXPECT_EQ(run_trials(untouched_pages, {{{4, 4, 12}, {1.4, 1.4, 0.7}, {4, 4, 12}}}),
            CopyRoute::driver);
  Calibration busy_cores;
  EXPECT_EQ(run_trials(busy_cores, {{{1, 1, 4}, {20, 18, 4}, {20, 18, 4}}}), CopyRoute::staged);
}

TEST(Calibration, TriesAgainEverMoreSeldom) {
  for (const Rates &rates : {Rates{20, 18, 4}, Rates{4, 4, 12}}) {
    Calibration calibration;
    for (const std::uint64_t terms : {1, 2, 4}) {
      run_trials(calibration, {rates, rates, rates});
      EXPECT_EQ(bytes_until_trials(calibration, rates), terms * Calibration::first_term);
    }
  }
}

TEST(Calibration, ReturnsToTheDriverWhenTheCoresGetBusy) {
  Calibration calibration;
  const Rates idle{20, 18, 4};
  const Rates busy{2, 2, 4};
  run_trials(calibration, {idle, idle, idle});
  for (const Rates &rates : {busy, busy, idle, busy, busy}) {
    copy(calibration, 32 << 20, rates);
    EXPECT_FALSE(calibration.is_on_trial());
  }
  copy(calibration, 32 << 20, busy);
  EXPECT_EQ(run_trials(calibration, {busy, busy, busy}), CopyRoute::driver);
}

} // namespace
} // namespace gangway
