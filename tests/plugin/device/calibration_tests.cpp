#include "plugin/device/calibration.hpp"

#include <gtest/gtest.h>

namespace gangway {
namespace {

constexpr std::uint64_t gibibyte = 1 << 30;

/// Gigabytes a second, in the order of CopyRoute.
using Rates = std::array<double, 3>;

void copy(Calibration &calibration, std::uint64_t bytes, const Rates &rates) {
  calibration.record(bytes, static_cast<double>(bytes) / 1e9 /
                                rates[static_cast<int>(calibration.route())]);
}

CopyRoute run_trials(Calibration &calibration, const Rates &rates) {
  for (int trial = 0; trial < Calibration::trials; ++trial) {
    EXPECT_TRUE(calibration.is_on_trial());
    copy(calibration, 32 << 20, rates);
  }
  EXPECT_FALSE(calibration.is_on_trial());
  return calibration.route();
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
    EXPECT_EQ(run_trials(calibration, rates), verdict);
  }
}

TEST(Calibration, IsNotMisledByAColdFirstCopy) {
  Calibration calibration;
  for (int trial = 0; trial < Calibration::trials; ++trial)
    copy(calibration, 32 << 20, trial < 3 ? Rates{8, 8, 1} : Rates{8, 8, 12});
  EXPECT_EQ(calibration.route(), CopyRoute::driver);
}

TEST(Calibration, TriesAgainEverMoreSeldom) {
  for (const Rates &rates : {Rates{20, 18, 4}, Rates{4, 4, 12}}) {
    Calibration calibration;
    for (const std::uint64_t terms : {1, 2, 4}) {
      run_trials(calibration, rates);
      EXPECT_EQ(bytes_until_trials(calibration, rates), terms * Calibration::first_term);
    }
  }
}

TEST(Calibration, ReturnsToTheDriverWhenTheCoresGetBusy) {
  Calibration calibration;
  const Rates idle{20, 18, 4};
  const Rates busy{2, 2, 4};
  run_trials(calibration, idle);
  for (const Rates &rates : {busy, busy, idle, busy, busy}) {
    copy(calibration, 32 << 20, rates);
    EXPECT_EQ(calibration.route(), CopyRoute::staged);
    EXPECT_FALSE(calibration.is_on_trial());
  }
  copy(calibration, 32 << 20, busy);
  EXPECT_EQ(run_trials(calibration, busy), CopyRoute::driver);
}

} // namespace
} // namespace gangway
