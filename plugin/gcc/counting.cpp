#include "plugin/gcc/counting.hpp"

#include "plugin/core/census.hpp"
#include "plugin/core/drivers.hpp"
#include "plugin/core/ending.hpp"
#include "plugin/core/report.hpp"
#include "plugin/gcc/suitability.hpp"
#include "plugin/image/loaded_objects.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::gcc {
namespace {

using Objects = std::vector<image::OffloadingObject>;
using Obstacles = std::vector<Census::Obstacle>;

[[noreturn]] void die(std::string_view report) {
  doom(report);
  end_process();
}

bool is_absence(const Census::Obstacle &obstacle) {
  return obstacle.failure.verdict == Verdict::absent;
}

std::string summary_of(const Census::Obstacle &obstacle) {
  if (is_absence(obstacle))
    return fmt::format("there is no {} GPU", maker_of(obstacle.vendor));
  if (obstacle.failure.cause == Cause::unmet_requirement)
    return "a requirement of the program can't be met";
  if (obstacle.failure.cause == Cause::wrong_image)
    return "the program has no code that fits";
  return obstacle.ordinal ? "the GPU can't be used"
                          : fmt::format("the {} driver can't be used", maker_of(obstacle.vendor));
}

std::string subject_of(const Census::Obstacle &obstacle) {
  return obstacle.ordinal ? fmt::format("{} GPU {}", maker_of(obstacle.vendor), *obstacle.ordinal)
                          : fmt::format("{} GPUs", maker_of(obstacle.vendor));
}

/// One message, however many GPUs are left out: the first cause in full, and a line for each other.
std::string explain_all(std::string_view consequence, const Obstacles &obstacles) {
  Failure failure = obstacles.front().failure;
  for (const Census::Obstacle &other : obstacles)
    if (cause_of(other.failure) != cause_of(failure))
      failure.detail += fmt::format("\nfor {}: {}", subject_of(other), cause_of(other.failure));
  return explain(fmt::format("{}: {}", consequence, summary_of(obstacles.front())), failure);
}

LogLevel level_for(const Obstacles &obstacles) {
  return std::ranges::all_of(obstacles, is_absence) ? LogLevel::info : LogLevel::warn;
}

void report_no_device(const Obstacles &obstacles, const Process &process) {
  const std::string_view forbidden = process.host_forbidden_by();
  if (forbidden.empty()) {
    const std::string report = explain_all("running on the host", obstacles);
    remember_fallback(report);
    log(level_for(obstacles), report);
    return;
  }
  const std::string report =
      explain_all(fmt::format("{}, and there is no device", forbidden), obstacles);
  // From 14 on, libgomp itself stops at the first device construct, though without the cause.
  if (process.settings.require_device || process.libgomp.release < 14)
    die(report);
  remember_fallback(report);
  log(LogLevel::off, report);
}

void report_left_out(const Obstacles &obstacles) {
  std::vector<std::string> subjects;
  subjects.reserve(obstacles.size());
  for (const Census::Obstacle &obstacle : obstacles)
    subjects.push_back(subject_of(obstacle));
  log(level_for(obstacles),
      explain_all(fmt::format("leaving out {}", fmt::join(subjects, ", ")), obstacles));
}

/// What this Gangway can't run must not go to the host in silence beside a GPU that could.
void report_missing_features(const Objects &objects, const Process &process) {
  for (const image::OffloadingObject &object : objects) {
    // A static libgomp brings the names of OpenACC's functions into any program.
    if (!object.images.launches_openacc ||
        object.holds(reinterpret_cast<std::uintptr_t>(process.libgomp.target_ext)))
      continue;
    const std::string report = explain(
        "OpenACC regions can run only on the host",
        Failure::found(Cause::other, object.path + " uses OpenACC, which this Gangway lacks",
                       "use GCC's own plugins: `gangway run --stock`"));
    if (process.settings.require_device)
      die(report);
    remember_fallback(report);
    return log(LogLevel::warn, report);
  }
}

/// Returns what it left out.
Obstacles fill(Count &count, const Objects &objects, const Judge &judge, unsigned requirements) {
  Census census = take_census(*count.driver, judge, [&](const DeviceFacts &device) -> Result<> {
    GANGWAY_TRY(check_requirements(device, requirements));
    for (const image::OffloadingObject &object : objects)
      if (!object.functions.empty())
        GANGWAY_TRY(check_images(device, object.path, object.images));
    return {};
  });
  count.devices = std::move(census.usable);
  count.unmet =
      count.devices.empty() && std::ranges::any_of(census.obstacles, [](const auto &obstacle) {
        return obstacle.failure.verdict == Verdict::unmet;
      });
  return std::move(census.obstacles);
}

/// Without regions so far, a library with any image may yet be opened.
bool may_use(const Objects &objects, Vendor vendor) {
  return std::ranges::all_of(objects,
                             [](const auto &object) { return object.functions.empty(); }) ||
         std::ranges::any_of(
             objects, [&](const auto &object) { return object.images.has_code_for(vendor); });
}

} // namespace

std::array<Count, 2> count_devices(const Process &process) {
  const Objects objects = image::find_offloading_objects();
  std::array<Count, 2> counts{{{make_driver(gpu_vendors[0])}, {make_driver(gpu_vendors[1])}}};
  Obstacles obstacles;
  for (Count &count : counts)
    if (may_use(objects, count.driver->vendor()))
      std::ranges::move(fill(count, objects, process.judge, process.requirements),
                        std::back_inserter(obstacles));
  const bool has_device = !counts[0].devices.empty() || !counts[1].devices.empty();

  // Another vendor is started only to explain why its GPU is idle. If the program has code for
  // some GPU, what goes wrong there is no reason to end it.
  const bool is_bystander = !obstacles.empty();
  for (Count &count : counts)
    if (!has_device && !may_use(objects, count.driver->vendor()) &&
        std::ranges::all_of(obstacles, is_absence))
      for (Census::Obstacle &obstacle :
           fill(count, objects, is_bystander ? Judge({}) : process.judge, 0)) {
        if (is_bystander && obstacle.failure.verdict == Verdict::fatal)
          obstacle.failure.verdict = Verdict::fallback;
        if (!is_bystander || !is_absence(obstacle))
          obstacles.push_back(std::move(obstacle));
      }

  for (const Census::Obstacle &obstacle : obstacles)
    if (obstacle.failure.verdict == Verdict::fatal)
      die(explain(summary_of(obstacle), obstacle.failure));
  if (!std::ranges::all_of(obstacles, is_absence))
    std::erase_if(obstacles, is_absence);
  if (!has_device)
    report_no_device(obstacles, process);
  else if (!obstacles.empty())
    report_left_out(obstacles);
  if (has_device)
    report_missing_features(objects, process);
  return counts;
}

} // namespace gangway::gcc
