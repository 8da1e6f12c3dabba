#include "plugin/gcc/late_libraries.hpp"

#include "plugin/core/ending.hpp"
#include "plugin/gcc/suitability.hpp"

#include <utility>

namespace gangway::gcc {

Result<> LateLibraries::check(const DeviceFacts &device, const Process &process) {
  link_map *const *next = next_object_.load(std::memory_order_relaxed);
  if ((next != nullptr && __atomic_load_n(next, __ATOMIC_RELAXED) == nullptr) ||
      image::objects_loaded_so_far() == sound_at_.load(std::memory_order_relaxed)) [[likely]]
    return {};
  return inspect(device, process);
}

Result<> LateLibraries::inspect(const DeviceFacts &device, const Process &process) {
  const auto [loaded, next] = image::loading_so_far();
  const std::scoped_lock lock(mutex_);
  if (std::exchange(objects_seen_, loaded) != loaded) [[unlikely]] {
    missing_image_.reset();
    for (const image::OffloadingObject &object : image::find_offloading_objects())
      if (object.images.has_code_for(device.vendor))
        registrations_.watch(object);
      else if (!object.functions.empty())
        missing_image_ = check_images(device, object.path, object.images).error();
  }
  if (!missing_image_) {
    sound_at_ = loaded;
    next_object_ = next;
    return {};
  }

  Failure failure = *missing_image_;
  const std::string_view obstacle = lasting_allocations_ != 0
                                        ? "they would not see the data on the device"
                                        : process.settings.host_forbidden_by();
  const Circumstances at{
      .step = Step::load, .host_can_take_over = obstacle.empty(), .retried = true};
  if (process.judge.rule(failure, at) == Verdict::fatal) {
    if (!obstacle.empty())
      failure.detail = "its regions can't run on the host: " + std::string(obstacle);
    failure.cure += "; or load the library first, with LD_PRELOAD, to run everything on the host";
    return std::unexpected(std::move(failure));
  }
  if (!std::exchange(has_warned_, true))
    report_fallback("a library's regions run on the host", failure, device);
  return {};
}

} // namespace gangway::gcc
