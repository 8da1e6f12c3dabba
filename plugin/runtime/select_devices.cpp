#include "plugin/runtime/select_devices.hpp"

#include "plugin/os/forks.hpp"
#include "plugin/os/log.hpp"
#include "plugin/process/shutdown.hpp"
#include "plugin/runtime/device_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

namespace gangway {
namespace {

using Obstacles = std::vector<Enumeration::Obstacle>;

/// Never freed, since a report may be made at any time.
std::atomic<const std::vector<DeviceInfo> *> counted;

bool is_absence(const Enumeration::Obstacle &obstacle) {
  return obstacle.failure.verdict == Verdict::absent;
}

bool is_programs_fault(const Enumeration::Obstacle &obstacle) {
  return obstacle.failure.cause == Cause::unmet_requirement ||
         obstacle.failure.cause == Cause::wrong_image;
}

std::string summary_of(const Enumeration::Obstacle &obstacle) {
  if (is_absence(obstacle))
    return fmt::format("there is no {} GPU", maker_of(obstacle.vendor));
  if (obstacle.failure.cause == Cause::unmet_requirement)
    return "a requirement of the program can't be met";
  if (obstacle.failure.cause == Cause::wrong_image)
    return "the program has no code that fits";
  return obstacle.ordinal ? "the GPU can't be used"
                          : fmt::format("the {} driver can't be used", maker_of(obstacle.vendor));
}

std::string subject_of(const Enumeration::Obstacle &obstacle) {
  return obstacle.ordinal ? fmt::format("{} GPU {}", maker_of(obstacle.vendor), *obstacle.ordinal)
                          : fmt::format("{} GPUs", maker_of(obstacle.vendor));
}

/// One message, however many GPUs are left out: the first cause in full, and a line for each other.
/// A program that suits none of them gets no addresses, so that all ranks have the same message.
std::string explain_all(std::string_view consequence, const Obstacles &obstacles,
                        bool has_other = false) {
  Failure failure = obstacles.front().failure;
  for (const Enumeration::Obstacle &other : obstacles)
    if (cause_of(other.failure) != cause_of(failure))
      failure.detail += fmt::format("\nfor {}: {}", subject_of(other), cause_of(other.failure));
  std::string message =
      explain(fmt::format("{}: {}", consequence, summary_of(obstacles.front())), failure);
  for (const Enumeration::Obstacle &each : obstacles)
    if (!each.pci_address.empty() && (has_other || !is_programs_fault(each)))
      message += gpu_line(each.vendor, each.ordinal.value_or(0), each.pci_address);
  return message;
}

LogLevel level_for(const Obstacles &obstacles) {
  return std::ranges::all_of(obstacles, is_absence) ? LogLevel::info : LogLevel::warn;
}

void report_no_device(const Obstacles &obstacles, const DeviceRequest &request) {
  const std::string_view forbidden = request.settings.host_forbidden_by();
  if (forbidden.empty()) {
    const std::string report = explain_all("running on the host", obstacles);
    remember_fallback(report);
    log(level_for(obstacles), report);
    return;
  }
  const std::string report =
      explain_all(fmt::format("{}, and there is no device", forbidden), obstacles);
  if (request.settings.require_device || !request.runtime_enforces_mandatory)
    fatal_exit(request.exit_mode, report);
  remember_fallback(report);
  log(LogLevel::off, report);
}

void report_left_out(const Obstacles &obstacles) {
  std::vector<std::string> subjects;
  subjects.reserve(obstacles.size());
  for (const Enumeration::Obstacle &obstacle : obstacles)
    subjects.push_back(subject_of(obstacle));
  log(level_for(obstacles),
      explain_all(fmt::format("leaving out {}", fmt::join(subjects, ", ")), obstacles, true));
}

/// Returns what it left out.
Obstacles fill(Count &count, const ErrorHandler &errors, const DeviceRequest &request) {
  Enumeration enumeration =
      enumerate_devices(*count.driver, errors, request.suits, request.settings.local_rank);
  count.devices = std::move(enumeration.usable);
  count.unmet =
      count.devices.empty() && std::ranges::any_of(enumeration.obstacles, [](const auto &obstacle) {
        return obstacle.failure.verdict == Verdict::unmet;
      });
  return std::move(enumeration.obstacles);
}

} // namespace

std::array<Count, 2> select_devices(const DeviceRequest &request) {
  watch_for_forks();
  shutdown::prepare();
  std::array<Count, 2> counts{{{make_driver(gpu_vendors[0])}, {make_driver(gpu_vendors[1])}}};
  Obstacles obstacles;
  for (Count &count : counts) {
    if (request.may_use(count.driver->vendor()))
      std::ranges::move(fill(count, request.errors, request), std::back_inserter(obstacles));
    if (request.settings.local_rank && !count.devices.empty())
      break;
  }
  const bool has_device =
      request.has_other_device || !counts[0].devices.empty() || !counts[1].devices.empty();

  // Another vendor is started only to explain why its GPU is idle. If the program has code for
  // some GPU, what goes wrong there is no reason to end it.
  const bool only_explains = !obstacles.empty();
  for (Count &count : counts)
    if (!has_device && !request.may_use(count.driver->vendor()) &&
        std::ranges::all_of(obstacles, is_absence))
      for (Enumeration::Obstacle &obstacle :
           fill(count, only_explains ? ErrorHandler({}) : request.errors, request)) {
        if (only_explains && obstacle.failure.verdict == Verdict::fatal)
          obstacle.failure.verdict = Verdict::fallback;
        if (!only_explains || !is_absence(obstacle))
          obstacles.push_back(std::move(obstacle));
      }

  for (const Enumeration::Obstacle &obstacle : obstacles)
    if (obstacle.failure.verdict == Verdict::fatal)
      fatal_exit(request.exit_mode, explain(summary_of(obstacle), obstacle.failure));
  if (!std::ranges::all_of(obstacles, is_absence))
    std::erase_if(obstacles, is_absence);
  if (!has_device)
    report_no_device(obstacles, request);
  else if (!obstacles.empty())
    report_left_out(obstacles);
  if (has_device) {
    auto gpus = std::make_unique<std::vector<DeviceInfo>>();
    for (const Count &count : counts)
      gpus->insert(gpus->end(), count.devices.begin(), count.devices.end());
    if (const std::vector<DeviceInfo> *none = nullptr;
        !gpus->empty() && counted.compare_exchange_strong(none, gpus.get()))
      std::ignore = gpus.release();
  }
  return counts;
}

std::vector<DeviceInfo> counted_gpus() {
  const std::vector<DeviceInfo> *gpus = counted;
  return gpus != nullptr ? *gpus : std::vector<DeviceInfo>{};
}

void log_device(int number, const DeviceInfo &device) {
  log(LogLevel::info,
      fmt::format("device {} is {} GPU {}: {}, {}, {}, at {}", number, maker_of(device.vendor),
                  device.ordinal, device.name, device.architecture,
                  formats::format_size(device.memory_bytes), device.pci_address));
}

} // namespace gangway
