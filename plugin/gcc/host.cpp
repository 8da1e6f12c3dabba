// The host as a stand-in for a device that has already been counted. Mapped data gets a real copy,
// on which the host version of a region runs. A device variable has only its host copy, because the
// host's code names it directly.
#include "plugin/core/requirements.hpp"
#include "plugin/gcc/convention.hpp"
#include "plugin/image/loaded_objects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace gangway::gcc {
namespace {

std::string obstacle_in(const image::OffloadingObject &object) {
  if (std::ranges::any_of(object.variables, &image::HostVariable::is_link))
    return object.path + " has `declare target link` variables";
  return {};
}

class Host final : public Convention {
public:
  Host(Device &device, const Process &process) : device_(device), process_(process) {}

  Result<> load(LoadedImage &image, bool) override {
    const auto objects = image::find_offloading_objects();
    const auto object = std::ranges::find_if(objects, [&](const auto &candidate) {
      return candidate.holds(reinterpret_cast<std::uintptr_t>(image.descriptor));
    });
    if (object == objects.end())
      return refuse(Step::load, "the host versions of its regions can't be found: the program's "
                                "file can't be read, or has no section headers");
    if (const std::string obstacle = obstacle_in(*object); !obstacle.empty())
      return refuse(Step::load, obstacle);
    for (void *function : object->functions)
      image.regions.emplace_back().host_version = function;
    const std::scoped_lock lock(mutex_);
    for (const image::HostVariable &variable : object->variables) {
      image.variables.push_back({DevicePointer{variable.address}, variable.size()});
      shared_variables_.push_back(image.variables.back());
    }
    return {};
  }

  /// The host's constructors and destructors have the variables' only copy.
  Result<> run_alone(const LoadedImage &, Kernel &) override { return {}; }

  Result<> unload(LoadedImage &image) override {
    const std::scoped_lock lock(mutex_);
    std::erase_if(shared_variables_, [&](const DeviceRange &variable) {
      return std::ranges::count(image.variables, variable.start, &DeviceRange::start) != 0;
    });
    return {};
  }

  Result<> run(Region &region, void *variables, Request request) override {
    // For this device number libgomp maps nothing, and gives the function a fresh thread state.
    constexpr int host_fallback = -2;
    Device::end_region();
    const std::vector<StoredPointer> before = pointers_to_device();
    process_.libgomp.target_ext(host_fallback, region.host_version, 0, variables, nullptr, nullptr,
                                0, nullptr, request.words);
    for (const StoredPointer &pointer : pointers_to_device())
      if (std::ranges::count(before, pointer) == 0)
        return refuse(Step::launch, "a region stored a device address in a `declare target` "
                                    "variable, and the host has only one copy");
    return {};
  }

  Result<Dimensions> complete(const Region &, Dimensions) const override {
    return refuse(Step::launch, "the region is OpenACC's");
  }
  Result<> run_gangs(Region &, DevicePointer, Dimensions, const Start &) override {
    return refuse(Step::launch, "the region is OpenACC's");
  }

  Result<> check_write(DevicePointer to, const void *from) override {
    const std::scoped_lock lock(mutex_);
    if (address_of(to) == reinterpret_cast<std::uint64_t>(from) ||
        std::ranges::none_of(shared_variables_,
                             [&](const DeviceRange &variable) { return variable.holds(to, 1); }))
      return {};
    return refuse(Step::copy, "a `declare target` variable must differ from the host's, as when a "
                              "pointer in it is attached, and the host has only one copy");
  }

private:
  using StoredPointer = std::pair<DevicePointer, DevicePointer>; ///< where, and to what

  /// Through such a pointer, the host's code would reach the device's copy of mapped data. Large
  /// variables are taken for arrays of numbers, since searching them would slow every region.
  std::vector<StoredPointer> pointers_to_device() {
    constexpr std::size_t largest_searched = 4 << 10;
    std::vector<StoredPointer> pointers;
    const std::scoped_lock lock(mutex_);
    for (const DeviceRange &variable : shared_variables_) {
      DevicePointer word{};
      for (DevicePointer place = variable.start;
           variable.size <= largest_searched && variable.holds(place, sizeof word);
           place = place + sizeof word) {
        std::memcpy(&word, reinterpret_cast<const void *>(address_of(place)), sizeof word);
        if (device_.holds(word))
          pointers.emplace_back(place, word);
      }
    }
    return pointers;
  }

  std::unexpected<Failure> refuse(Step step, std::string_view reason) const {
    return process_.judge.refuse(
        Failure::found(
            Cause::other, fmt::format("the host can't stand in for the failed device: {}", reason),
            "mend the device, or run on the host from the start with OMP_TARGET_OFFLOAD=disabled"),
        {.step = step, .host_can_take_over = false});
  }

  Device &device_;
  const Process &process_;
  std::mutex mutex_;
  std::vector<DeviceRange> shared_variables_;
};

} // namespace

std::unique_ptr<Convention> host_convention(Device &device, const Process &process) {
  return std::make_unique<Host>(device, process);
}

std::string obstacle_to_host(const Process &process) {
  if (const std::string_view setting = process.settings.host_forbidden_by(); !setting.empty())
    return std::string(setting);
  if (process.libgomp.target_ext == nullptr)
    return "libgomp's GOMP_target_ext is not exported";
  if ((process.requirements & reverse_offload) != 0)
    return "the program requires reverse_offload";
  for (const image::OffloadingObject &object : image::find_offloading_objects()) {
    // A static libgomp brings the names of OpenACC's functions into any program.
    if (object.images.launches_openacc &&
        !object.holds(reinterpret_cast<std::uintptr_t>(process.libgomp.target_ext)))
      return object.path + " uses OpenACC";
    if (std::string obstacle = obstacle_in(object); !obstacle.empty())
      return obstacle;
  }
  return {};
}

} // namespace gangway::gcc
