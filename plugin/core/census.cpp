#include "plugin/core/census.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

namespace gangway {
namespace {

/// The codes of a failed start are vague, so this adds what the machine's files say.
void add_findings(Failure &failure, const Driver &driver) {
  const Machine machine = driver.machine();
  const std::string &library = driver.library_path();
  if (failure.code && !library.empty())
    failure.detail += fmt::format("the driver library is {}\n", library);
  if (failure.cause == Cause::broken_installation && !machine.module_version.empty())
    failure.detail += fmt::format("the kernel module's version is {}\n", machine.module_version);
  if (may_be_a_device_node(failure) && machine.obstacle && machine.hidden_by.empty()) {
    failure.detail += machine.obstacle->what + '\n';
    // With no library, the device nodes are not the first thing to mend.
    if (!library.empty())
      failure.cure = machine.obstacle->cure;
  }
  const char *variable = visibility_variable(driver.vendor());
  if (const char *list = std::getenv(variable);
      list != nullptr && failure.cause == Cause::no_device)
    failure.detail += fmt::format("{} is '{}'\n", variable, list);
}

} // namespace

bool may_be_a_device_node(const Failure &failure) {
  return failure.cause == Cause::no_device || failure.cause == Cause::no_access ||
         (failure.vendor == Vendor::cuda &&
          failure.code == find_code(Vendor::cuda, "UNKNOWN")->number);
}

Census take_census(Driver &driver, const Judge &judge, const Suitability &suits,
                   std::optional<unsigned> local_rank) {
  // Looking for a GPU reads many files, so it waits until something has failed.
  const auto attempt = [&]<class Operation>(Step step, Operation operation) {
    Circumstances circumstances{.step = step};
    std::optional first(operation());
    if (*first)
      return std::move(*first);
    circumstances.gpu_in_machine = driver.machine().has_visible_gpu();
    return judge.attempt(circumstances,
                         [&] { return first ? *std::exchange(first, std::nullopt) : operation(); });
  };
  const auto count_devices = [&]() -> Result<int> {
    GANGWAY_TRY(attempt(Step::start, [&] {
      return local_rank ? driver.start_bound(*local_rank) : driver.start();
    }));
    return attempt(Step::count, [&] { return driver.count(); });
  };
  const auto examine = [&](int ordinal, std::string &address) -> Result<DeviceFacts> {
    DeviceFacts facts = GANGWAY_TRY(driver.describe(ordinal));
    address = facts.pci_address;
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
    add_findings(
        census.obstacles.emplace_back(driver.vendor(), std::nullopt, count.error()).failure,
        driver);
  for (int ordinal = 0; ordinal < count.value_or(0); ++ordinal) {
    std::string address;
    if (Result<DeviceFacts> facts = attempt(Step::count, [&] { return examine(ordinal, address); }))
      census.usable.push_back(std::move(*facts));
    else
      census.obstacles.push_back({driver.vendor(), ordinal, std::move(facts.error()), address});
  }
  if (local_rank && !census.usable.empty())
    census.usable = {census.usable[*local_rank % census.usable.size()]};
  return census;
}

} // namespace gangway
