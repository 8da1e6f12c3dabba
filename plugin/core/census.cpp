#include "plugin/core/census.hpp"

#include <fmt/format.h>

#include <utility>

namespace gangway {

Census take_census(Driver &driver, const Judge &judge, const Suitability &suits) {
  // Looking for a GPU reads many files, so it waits until something has failed.
  const auto attempt = [&]<class Operation>(Step step, Operation operation) {
    Circumstances circumstances{.step = step};
    std::optional first(operation());
    if (*first)
      return std::move(*first);
    circumstances.gpu_in_machine = driver.gpu_in_machine();
    return judge.attempt(circumstances,
                         [&] { return first ? *std::exchange(first, std::nullopt) : operation(); });
  };
  const auto count_devices = [&]() -> Result<int> {
    GANGWAY_TRY(attempt(Step::start, [&] { return driver.start(); }));
    return attempt(Step::count, [&] { return driver.count(); });
  };
  const auto examine = [&](int ordinal) -> Result<DeviceFacts> {
    DeviceFacts facts = GANGWAY_TRY(driver.describe(ordinal));
    if (facts.prohibited)
      return std::unexpected(Failure::found(
          Cause::unavailable, fmt::format("the compute mode of {} is \"prohibited\"", facts.name),
          "have an administrator run `nvidia-smi --compute-mode=DEFAULT`, or choose another GPU"));
    GANGWAY_TRY(suits(facts));
    return facts;
  };

  Census census;
  const Result<int> count = count_devices();
  if (!count)
    census.obstacles.push_back({std::nullopt, count.error()});
  for (int ordinal = 0; ordinal < count.value_or(0); ++ordinal) {
    if (Result<DeviceFacts> facts = attempt(Step::count, [&] { return examine(ordinal); }))
      census.usable.push_back(std::move(*facts));
    else
      census.obstacles.push_back({ordinal, std::move(facts.error())});
  }
  return census;
}

} // namespace gangway
