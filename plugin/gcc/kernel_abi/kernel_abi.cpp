// What GCC's conventions for NVIDIA and AMD have in common.
#include "plugin/gcc/kernel_abi/kernel_abi.hpp"

#include "plugin/gcc/kernel_abi/suitability.hpp"
#include "plugin/image/loaded_objects.hpp"

#include <fmt/core.h>

#include <utility>

namespace gangway::gcc {

Request Request::read(void **words) {
  constexpr std::intptr_t device_type_mask = 0x7f;
  constexpr std::intptr_t value_follows = 0x80;
  Request request{.words = words};
  while (words != nullptr && *words != nullptr) {
    const auto word = reinterpret_cast<std::intptr_t>(*words++);
    const std::intptr_t value =
        (word & value_follows) != 0 ? reinterpret_cast<std::intptr_t>(*words++) : word >> 16;
    const std::intptr_t name = word >> 8 & 0xff;
    if ((word & device_type_mask) == 0 && (name == 1 || name == 2))
      (name == 1 ? request.teams : request.threads) = value;
  }
  return request;
}

Request Request::with_defaults(const LoadedImage &image, const ControlVariables &initial) const {
  Request request = *this;
  // libgomp passes these on only for a region that has a `device` clause.
  if (request.threads == 0 && request.teams != 1)
    request.threads = initial.teams_thread_limit;
  // The device's code keeps to the present number itself, which a region may have changed.
  if (request.teams == 0 && image.control_variables.size == 0)
    request.teams = initial.teams;
  return request;
}

SharedState Request::stored_in(const LoadedImage &image, std::uint32_t blocks,
                               std::uint32_t warps) const {
  // With fewer blocks than teams, the number depends on the clause's lower bound, which libgomp
  // does not pass on. A negative one is known only on the device.
  if (teams < 0 || threads < 0 || teams > blocks)
    return {&image};
  const std::uint64_t limit = std::min<std::intptr_t>(threads, 0xff);
  return {&image, std::uint64_t{blocks} << 32 | warps << 16 | limit << 8 | (teams != 0 ? 1 : 0)};
}

Result<> check_features(const LoadedImage &image, bool knows_device_layout,
                        const DeviceInfo &device) {
  const auto refuse = [](std::string what) {
    return std::unexpected(Failure::found(Cause::wrong_image, std::move(what),
                                          "use GCC's own plugin: `gangway run --stock`"));
  };
  if (!knows_device_layout || image.layout() > 3)
    return refuse(fmt::format("the image has version {:#x}, which this Gangway does not know",
                              image.version));
  // The count was told of no requirement if the image came later, or if OMP_DISPLAY_ENV is set.
  if (image.layout() >= 2)
    return check_requirements(
        device, asked_of_device(static_cast<const std::uintptr_t *>(image.descriptor)[-1]));
  return {};
}

Result<> set_control_variables(Device &device, LoadedImage &image,
                               const ControlVariables &initial) {
  // GCC 12's variable is only the device's number. A later libgomp would write more than it holds,
  // and libgomp 12 hangs if its write fails during a dlopen.
  // Once libgomp knows of them, it downloads them after each region that has a `device` clause.
  const bool may_matter =
      image.may_change_control_variables || initial.teams != 0 || initial.teams_thread_limit != 0;
  if (image.layout() >= 2 && may_matter && image::is_in_executable(image.descriptor))
    return {};
  const DeviceRange variables = std::exchange(image.control_variables, {});
  return device.transfers.upload(variables.start, &initial,
                                 std::min(variables.size, sizeof initial));
}

} // namespace gangway::gcc
