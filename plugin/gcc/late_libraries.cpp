#include "plugin/gcc/late_libraries.hpp"

#include "plugin/core/report.hpp"
#include "plugin/gcc/call_stack.hpp"
#include "plugin/gcc/suitability.hpp"

#include <algorithm>
#include <utility>

namespace gangway::gcc {

Result<> LateLibraries::check(const DeviceFacts &device, const Judge &judge) {
  const std::uint64_t loaded = image::objects_loaded_so_far();
  const std::scoped_lock lock(mutex_);
  std::vector<image::OffloadingObject> known;
  const bool rescan = std::exchange(objects_seen_, loaded) != loaded;
  if (rescan) {
    known = std::exchange(without_image_, image::find_offloading_objects());
    std::erase_if(without_image_, [](const auto &object) {
      return object.functions.empty() || object.images.ptx_target != 0;
    });
  }
  for (const image::OffloadingObject &object : without_image_) {
    Failure failure = check_images(device, object.path, object.images).error();
    if (has_frame_within(object.start, object.end)) {
      failure.detail = "its regions run on the host, so they would not see the data that it maps";
      judge.rule(failure, {.step = Step::load, .host_can_take_over = false});
      return std::unexpected(std::move(failure));
    }
    if (rescan && std::ranges::count(known, object.path, &image::OffloadingObject::path) == 0)
      log(LogLevel::warn,
          explain("a library's regions run on the host, and can't see data on the device",
                  failure));
  }
  return {};
}

} // namespace gangway::gcc
