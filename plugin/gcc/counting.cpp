#include "plugin/gcc/counting.hpp"

#include "plugin/core/ending.hpp"
#include "plugin/core/report.hpp"
#include "plugin/gcc/suitability.hpp"
#include "plugin/image/loaded_objects.hpp"

#include <algorithm>

namespace gangway::gcc {
namespace {

using Objects = std::vector<image::OffloadingObject>;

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
  const auto suits = [&](const DeviceFacts &device) -> Result<> {
    if (may_use(objects, device.vendor))
      GANGWAY_TRY(check_requirements(device, process.requirements));
    for (const image::OffloadingObject &object : objects)
      if (!object.functions.empty())
        GANGWAY_TRY(check_images(device, object.path, object.images));
    return {};
  };
  std::array<Count, 2> counts =
      call_roll({.settings = process.settings,
                 .judge = process.judge,
                 .may_use = [&](Vendor vendor) { return may_use(objects, vendor); },
                 .suits = suits,
                 .runtime_enforces_mandatory = process.libgomp.release >= 14,
                 .die = die});
  if (!counts[0].devices.empty() || !counts[1].devices.empty())
    report_missing_features(objects, process);
  return counts;
}

} // namespace gangway::gcc
