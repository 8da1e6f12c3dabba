#include "plugin/gcc/counting.hpp"

#include "plugin/core/census.hpp"
#include "plugin/core/ending.hpp"
#include "plugin/core/report.hpp"
#include "plugin/gcc/suitability.hpp"
#include "plugin/image/loaded_objects.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace gangway::gcc {
namespace {

using Objects = std::vector<image::OffloadingObject>;

[[noreturn]] void die(std::string_view report) {
  doom(report);
  end_process();
}

std::string_view summary_of(const Census::Obstacle &obstacle) {
  if (obstacle.failure.verdict == Verdict::absent)
    return "there is no NVIDIA GPU";
  if (obstacle.failure.cause == Cause::unmet_requirement)
    return "a requirement of the program can't be met";
  if (obstacle.failure.cause == Cause::wrong_image)
    return "the program has no code that fits";
  return obstacle.ordinal ? "the GPU can't be used" : "the NVIDIA driver can't be used";
}

/// One message, however many GPUs are left out: the first cause in full, and a line for each other.
std::string explain_all(std::string_view consequence,
                        const std::vector<Census::Obstacle> &obstacles) {
  Failure failure = obstacles.front().failure;
  for (const Census::Obstacle &other : obstacles)
    if (cause_of(other.failure) != cause_of(failure))
      failure.detail +=
          fmt::format("\nfor GPU {}: {}", other.ordinal.value_or(0), cause_of(other.failure));
  return explain(fmt::format("{}: {}", consequence, summary_of(obstacles.front())), failure);
}

LogLevel level_for(const std::vector<Census::Obstacle> &obstacles) {
  return std::ranges::all_of(
             obstacles,
             [](const auto &obstacle) { return obstacle.failure.verdict == Verdict::absent; })
             ? LogLevel::info
             : LogLevel::warn;
}

void report_no_device(const Census &census, const Process &process) {
  const std::string_view forbidden = process.host_forbidden_by();
  if (forbidden.empty()) {
    const std::string report = explain_all("running on the host", census.obstacles);
    remember_fallback(report);
    log(level_for(census.obstacles), report);
    return;
  }
  const std::string report =
      explain_all(fmt::format("{}, and there is no device", forbidden), census.obstacles);
  // From 14 on, libgomp itself stops at the first device construct, though without the cause.
  if (process.settings.require_device || process.libgomp.release < 14)
    die(report);
  remember_fallback(report);
  log(LogLevel::off, report);
}

void report_left_out(const Census &census) {
  std::vector<int> ordinals;
  ordinals.reserve(census.obstacles.size());
  for (const Census::Obstacle &obstacle : census.obstacles)
    ordinals.push_back(obstacle.ordinal.value_or(0));
  log(level_for(census.obstacles),
      explain_all(fmt::format("leaving out GPU {}", fmt::join(ordinals, ", ")), census.obstacles));
}

/// What this Gangway can't run must not go to the host in silence beside a GPU that could.
void report_missing_features(const Census &census, const Objects &objects, const Process &process) {
  const auto refuse = [&](std::string_view headline, std::string what) {
    const std::string report =
        explain(headline, Failure::found(Cause::other, std::move(what),
                                         "use GCC's own plugins: `gangway run --stock`"));
    if (process.settings.require_device)
      die(report);
    remember_fallback(report);
    log(LogLevel::warn, report);
  };
  for (const image::OffloadingObject &object : objects) {
    // A static libgomp brings the names of OpenACC's functions into any program.
    const bool holds_libgomp =
        object.holds(reinterpret_cast<std::uintptr_t>(process.libgomp.target_ext));
    if (object.images.launches_openacc && !holds_libgomp && !census.usable.empty()) {
      refuse("OpenACC regions can run only on the host",
             object.path + " uses OpenACC, which this Gangway lacks");
      return;
    }
    if (object.images.has_amd_code && census.usable.empty() && access("/dev/kfd", F_OK) == 0) {
      refuse("the AMD GPU is not used",
             object.path + " has code for it, but this Gangway lacks HSA");
      return;
    }
  }
}

} // namespace

Count count_devices(Driver &driver, const Process &process) {
  const Objects objects = image::find_offloading_objects();
  Census census = take_census(driver, process.judge, [&](const DeviceFacts &device) -> Result<> {
    GANGWAY_TRY(check_requirements(device, process.requirements));
    for (const image::OffloadingObject &object : objects)
      if (!object.functions.empty())
        GANGWAY_TRY(check_images(device, object.path, object.images));
    return {};
  });

  for (const Census::Obstacle &obstacle : census.obstacles)
    if (obstacle.failure.verdict == Verdict::fatal)
      die(explain(summary_of(obstacle), obstacle.failure));
  if (census.usable.empty())
    report_no_device(census, process);
  else if (!census.obstacles.empty())
    report_left_out(census);
  report_missing_features(census, objects, process);

  for (std::size_t number = 0; number < census.usable.size(); ++number) {
    const DeviceFacts &device = census.usable[number];
    log(LogLevel::info,
        fmt::format("device {} is GPU {}: {}, {}, {}", number, device.ordinal, device.name,
                    device.architecture, text::format_size(device.memory_bytes)));
  }
  const bool unmet =
      census.usable.empty() && std::ranges::any_of(census.obstacles, [](const auto &obstacle) {
        return obstacle.failure.verdict == Verdict::unmet;
      });
  return {std::move(census.usable), unmet};
}

} // namespace gangway::gcc
