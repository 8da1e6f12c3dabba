#include "plugin/gcc/devices.hpp"

#include "plugin/gcc/kernel_abi/suitability.hpp"
#include "plugin/gcc/libgomp/construct.hpp"
#include "plugin/image/loaded_objects.hpp"
#include "plugin/os/log.hpp"
#include "plugin/runtime/bypass.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::gcc {
namespace {

using Objects = std::vector<image::OffloadingObject>;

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
  const auto suits = [&](const DeviceInfo &device) -> Result<> {
    GANGWAY_TRY(check_release(process.libgomp.release));
    if (may_use(objects, device.vendor))
      GANGWAY_TRY(check_clauses(device, process.requirements, process.libgomp.release));
    for (const image::OffloadingObject &object : objects)
      if (!object.functions.empty())
        GANGWAY_TRY(check_images(device, object.path, object.images));
    return {};
  };
  std::array<Count, 2> counts =
      select_devices({.settings = process.settings,
                      .errors = process.errors,
                      .may_use = [&](Vendor vendor) { return may_use(objects, vendor); },
                      .suits = suits,
                      .runtime_enforces_mandatory = process.libgomp.release >= 14});
  const int devices = static_cast<int>(counts[0].devices.size() + counts[1].devices.size());
  const Settings &settings = process.settings;
  if (devices == 0 || Construct::current() != nullptr)
    return counts;
  // No region will be seen, so the default device is taken to be used.
  if (settings.default_device && *settings.default_device >= devices)
    check_device_number(*settings.default_device, true, devices, settings, ExitMode::with_handlers);
  log(settings.require_device ? LogLevel::warn : LogLevel::info,
      explain("regions that libgomp runs on the host go unseen",
              Failure::found(Cause::other, "the program's calls don't pass Gangway's interposer",
                             "start it with `gangway run`, and link no libgomp.a")));
  return counts;
}

void turn_away_static_program() {
  static std::atomic<bool> has_told;
  if (has_told.exchange(true))
    return;
  const Settings settings = Settings::from_environment().value_or(Settings{});
  const std::string_view forbidden = settings.host_forbidden_by();
  if (forbidden.empty() && (settings.log == LogLevel::off || settings.offload_is_disabled))
    return;
  const std::string headline =
      forbidden.empty() ? "gangway: warning: running on the host"
                        : fmt::format("gangway: error: {}, and there is no device", forbidden);
  const std::string report =
      explain(headline + ": the program is linked statically",
              Failure::found(Cause::other,
                             "a static program can't share its C library with a plugin",
                             "link it without -static")) +
      '\n';
  report_in_static_program(report, !forbidden.empty());
}

} // namespace gangway::gcc
