#include "plugin/gcc/counting.hpp"

#include "plugin/core/ending.hpp"
#include "plugin/gcc/suitability.hpp"
#include "plugin/image/loaded_objects.hpp"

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
  const auto suits = [&](const DeviceFacts &device) -> Result<> {
    if (may_use(objects, device.vendor))
      GANGWAY_TRY(check_requirements(device, asked_of_device(process.requirements)));
    for (const image::OffloadingObject &object : objects)
      if (!object.functions.empty())
        GANGWAY_TRY(check_images(device, object.path, object.images));
    return {};
  };
  return call_roll({.settings = process.settings,
                    .judge = process.judge,
                    .may_use = [&](Vendor vendor) { return may_use(objects, vendor); },
                    .suits = suits,
                    .runtime_enforces_mandatory = process.libgomp.release >= 14,
                    .die = die});
}

} // namespace gangway::gcc
