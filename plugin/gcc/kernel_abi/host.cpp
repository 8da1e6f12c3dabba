// The host as a stand-in for a device that has already been counted. Mapped data gets a real copy,
// on which the host version of a region runs. A `declare target` variable can't get one, because
// the host's code names it directly, so only a program in which they are all constant is served.
#include "plugin/gcc/kernel_abi/kernel_abi.hpp"
#include "plugin/image/loaded_objects.hpp"
#include "plugin/runtime/requirements.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::gcc {
namespace {

using namespace std::string_view_literals;

/// A device has its own copy of what these functions keep. A zero marks the end of a name.
constexpr std::string_view with_own_state[] = {
    "GOMP_critical_start\0"sv, "rand\0"sv, "random\0"sv, "rand48\0"sv, "strtok\0"sv,
    "_gfortran_random_"sv};

/// Why the host versions of an object's regions may not give a device's answers; empty if they do.
std::string obstacle_in(const image::OffloadingObject &object, const Libgomp &libgomp) {
  if (std::ranges::any_of(object.variables, &image::HostVariable::is_link))
    return object.path + " has `declare target link` variables";
  if (object.has_writable_variable)
    return object.path + " has `declare target` variables, of which the host has only one copy";
  // A static libgomp brings the names of OpenACC's functions into any program. Its regions are
  // refused when they are launched.
  if (object.symbol_names.contains("GOACC_parallel") &&
      !object.holds(reinterpret_cast<std::uintptr_t>(libgomp.target_ext)))
    return object.path + " uses OpenACC";
  if (object.symbol_names.contains("omp_get_device_num"))
    return object.path + " may call omp_get_device_num, which would not give the device's number";
  if (std::ranges::any_of(with_own_state,
                          [&](auto name) { return object.symbol_names.contains(name); }))
    return object.path + " uses `critical`, random numbers or strtok, whose state a region would "
                         "share with the host";
  return {};
}

class Host final : public KernelAbi {
public:
  explicit Host(const Process &process) : process_(process) {}

  Result<> load(LoadedImage &image, const ErrorContext &) override {
    const auto objects = image::find_offloading_objects();
    const auto object = std::ranges::find_if(objects, [&](const auto &candidate) {
      return candidate.holds(reinterpret_cast<std::uintptr_t>(image.descriptor));
    });
    if (object == objects.end())
      return refuse(Step::load, "the host versions of its regions can't be found: the program's "
                                "file can't be read, or has no section headers");
    if (const std::string obstacle = obstacle_in(*object, process_.libgomp); !obstacle.empty())
      return refuse(Step::load, obstacle);
    for (void *function : object->functions)
      image.regions.emplace_back().host_version = function;
    const std::scoped_lock lock(mutex_);
    for (const image::HostVariable &variable : object->variables) {
      image.variables.push_back({DevicePointer{variable.address}, variable.size()});
      constants_.push_back(image.variables.back());
    }
    return {};
  }

  /// The host's constructors and destructors have the variables' only copy.
  Result<> run_alone(const LoadedImage &, Kernel &) override { return {}; }

  Result<> unload(LoadedImage &image) override {
    const std::scoped_lock lock(mutex_);
    std::erase_if(constants_, [&](const DeviceRange &variable) {
      return std::ranges::count(image.variables, variable.start, &DeviceRange::start) != 0;
    });
    return {};
  }

  Result<> run(OutlinedRegion &outlined, void *variables, Request request, Region *) override {
    // For this device number libgomp maps nothing, and gives the function a fresh thread state.
    constexpr int host_fallback = -2;
    process_.libgomp.target_ext(host_fallback, outlined.host_version, 0, variables, nullptr,
                                nullptr, 0, nullptr, request.words);
    return {};
  }

  Result<Dimensions> complete(const OutlinedRegion &, Dimensions) const override {
    return refuse(Step::launch, "the region is OpenACC's");
  }
  Result<> run_gangs(OutlinedRegion &, DevicePointer, Dimensions, const Start &) override {
    return refuse(Step::launch, "the region is OpenACC's");
  }

  Result<> check_write(DevicePointer to, const void *from) override {
    const std::scoped_lock lock(mutex_);
    if (address_of(to) == reinterpret_cast<std::uint64_t>(from) ||
        std::ranges::none_of(constants_,
                             [&](const DeviceRange &variable) { return variable.holds(to, 1); }))
      return {};
    return refuse(Step::copy,
                  "a constant `declare target` variable must differ from the host's, as "
                  "when a pointer in it is attached, and the host has only one copy");
  }

private:
  std::unexpected<Failure> refuse(Step step, std::string_view reason) const {
    return process_.errors.refuse(
        Failure::found(
            Cause::other, fmt::format("the host can't stand in for the failed device: {}", reason),
            "mend the device, or run on the host from the start with OMP_TARGET_OFFLOAD=disabled"),
        {.step = step, .host_can_take_over = false});
  }

  const Process &process_;
  std::mutex mutex_;
  std::vector<DeviceRange> constants_;
};

} // namespace

std::unique_ptr<KernelAbi> make_host_abi(const Process &process) {
  return std::make_unique<Host>(process);
}

std::string obstacle_to_host(const Process &process) {
  if (const std::string_view setting = process.settings.host_forbidden_by(); !setting.empty())
    return std::string(setting);
  if (process.libgomp.target_ext == nullptr)
    return "libgomp's GOMP_target_ext is not exported";
  if ((process.requirements & reverse_offload) != 0)
    return "the program requires reverse_offload";
  for (const image::OffloadingObject &object : image::find_offloading_objects())
    if (std::string obstacle = obstacle_in(object, process.libgomp); !obstacle.empty())
      return obstacle;
  return {};
}

} // namespace gangway::gcc
