#include "cli/doctor/system_info.hpp"

#include "cli/environment/installation.hpp"
#include "cli/environment/refusal.hpp"
#include "plugin/hal/hsa/system_probe.hpp"
#include "plugin/os/log.hpp"
#include "plugin/runtime/enumerate_devices.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace gangway::cli {
namespace {

/// A driver's name is a link to a file such as libcuda.so.580.65.06.
std::string version_in_name(const std::string &library) {
  constexpr std::string_view suffix = ".so.";
  std::error_code unreadable;
  const std::string name = std::filesystem::canonical(library, unreadable).filename();
  const std::size_t start = name.find(suffix);
  const std::string version = start != std::string::npos ? name.substr(start + suffix.size()) : "";
  return version.contains('.') ? version : "";
}

Problem about_device(const Failure &failure, Vendor vendor, int ordinal) {
  if (failure.cause == Cause::unmet_requirement)
    return {"unmet-requirement", "a requirement of the program can't be met", failure, ordinal};
  if (failure.cause == Cause::wrong_image)
    return {"wrong-architecture", "the program's code is for another architecture", failure,
            ordinal};
  return {"device", fmt::format("{} GPU {} can't be used", maker_of(vendor), ordinal), failure,
          ordinal};
}

/// Only NVIDIA's library must have the version of its kernel module.
bool versions_differ(const Failure &failure, const DriverInfo &info) {
  const std::string &module = info.probe.module_version;
  return info.vendor() == Vendor::cuda &&
         (failure.code == find_code(Vendor::cuda, "SYSTEM_DRIVER_MISMATCH")->number ||
          (failure.cause == Cause::broken_installation && !info.library_version.empty() &&
           !module.empty() && info.library_version != module));
}

/// A driver gives one code for most of these problems, so the system's files tell them apart.
Problem about_driver(Failure failure, const DriverInfo &info) {
  const SystemProbe &probe = info.probe;
  const std::string_view maker = maker_of(info.vendor());
  if (failure.cause == Cause::stub_library)
    return {"stub-library", "the toolkit's stub is loaded in place of the driver", failure};
  if (versions_differ(failure, info))
    return {"version-mismatch", "the driver library and the kernel module differ in version",
            failure};

  const bool shows_none = failure.cause == Cause::no_device;
  const bool has_library = !info.driver->library_path().empty();
  const auto hidden = [&](const std::string &by) -> Problem {
    failure.cure = fmt::format("unset the variable, or list a GPU that `{}` shows; in a job, ask "
                               "the scheduler for a GPU",
                               info.vendor() == Vendor::hsa ? "rocm-smi" : "nvidia-smi -L");
    return {"hidden", by + " hides every GPU", failure};
  };
  // A driver that answers with no GPU on the bus may still have one, as under WSL.
  if (shows_none && !probe.hidden_by.empty() && (probe.has_gpu || has_library))
    return hidden(probe.hidden_by);
  if (shows_none && info.vendor() == Vendor::hsa && hsa::find_unsupported_card())
    return {"unsupported", "ROCm can't compute on the machine's AMD card", failure};
  if (shows_none && !probe.has_gpu) {
    failure.cure = fmt::format("run on a machine with a GPU, or on the software device with "
                               "`--simulate {}`",
                               vendor_name(info.vendor()));
    return {"no-gpu", fmt::format("the machine has no {} GPU", maker), failure};
  }
  const bool has_system_obstacle = may_be_a_device_node(failure) && probe.obstacle;
  if ((shows_none && !has_library) || (has_system_obstacle && !probe.obstacle->is_node))
    return {"no-driver", fmt::format("the machine has an {} GPU, but no driver for it", maker),
            failure};
  if (has_system_obstacle)
    return {"device-node", "a device node is missing or can't be opened", failure};
  // All else is sound, so the list names only GPUs that the system lacks.
  const char *variable = visibility_variable(info.vendor());
  if (const char *list = std::getenv(variable);
      shows_none && list != nullptr &&
      (info.vendor() != Vendor::hsa || hsa::visible_gpus().empty()))
    return hidden(fmt::format("{}='{}'", variable, list));
  return {"driver", fmt::format("the {} driver can't be used", maker), failure};
}

/// This process's loader read LD_LIBRARY_PATH before the options changed it. Once a file is loaded,
/// it answers to its name.
void load_software_drivers(const Vendors &vendors) {
  const Installation installation = Installation::find();
  for (const auto &[is_wanted, path] : {std::pair(vendors.cuda, installation.cuda_simulator),
                                        std::pair(vendors.hsa, installation.hsa_simulator)})
    if (is_wanted && dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr)
      throw Refusal(dlerror());
}

DriverInfo describe_driver(Vendor vendor, const Settings &settings, const Suitability &suits) {
  DriverInfo info{make_driver(vendor)};
  info.probe = info.driver->probe();
  const auto listing = [&](const DeviceInfo &device) {
    if (std::ranges::count(info.devices, device.ordinal, &DeviceInfo::ordinal) == 0)
      info.devices.push_back(device);
    return suits(device);
  };
  Enumeration enumeration =
      enumerate_devices(*info.driver, ErrorHandler(settings.policy), listing, settings.local_rank);
  info.library_version = version_in_name(info.driver->library_path());
  info.usable = std::move(enumeration.usable);
  info.reached = Step::count;
  for (const auto &[_, ordinal, failure, address] : enumeration.obstacles) {
    info.problems.push_back(ordinal ? about_device(failure, vendor, *ordinal)
                                    : about_driver(failure, info));
    if (!ordinal)
      info.reached = failure.step == Step::start ? std::nullopt : std::optional(Step::start);
  }
  return info;
}

} // namespace

SystemInfo SystemInfo::query(const Options &options, const Suitability &suits) {
  apply(options);
  const auto settings = Settings::from_environment();
  if (!settings)
    throw Refusal(settings.error());
  start_logging(*settings);
  load_software_drivers(options.simulated());

  SystemInfo system{*settings};
  for (const Vendor vendor : gpu_vendors)
    system.drivers.push_back(describe_driver(vendor, *settings, suits));
  // The plugin does not start the second driver for a rank that has its GPU.
  if (settings->local_rank && !system.drivers.front().usable.empty()) {
    system.drivers.back().usable.clear();
    system.drivers.back().problems.clear();
  }
  return system;
}

std::string as_text(const SystemInfo &system) {
  std::string lines;
  for (const DriverInfo &each : system.drivers) {
    const std::string &library = each.driver->library_path();
    lines +=
        fmt::format("{}\n  library:  {}{}\n  module:   {}\n", vendor_name(each.vendor()),
                    library.empty() ? "none" : library,
                    each.library_version.empty() ? "" : fmt::format(" ({})", each.library_version),
                    each.probe.module_version.empty() ? "not loaded" : each.probe.module_version);
    const auto passed = each.reached ? static_cast<std::size_t>(*each.reached) + 1 : 0;
    lines += fmt::format("  passed:   {}{}\n", fmt::join(std::span(step_names).first(passed), ", "),
                         passed == 0 ? "no step" : "");
    const auto is_bound = [&](const DeviceInfo &device) {
      return system.settings.bind && !each.usable.empty() &&
             each.usable[0].ordinal == device.ordinal;
    };
    for (const DeviceInfo &device : each.devices)
      lines += fmt::format("  {:10}{}, {}, {}, {} {}{}, at {}{}\n",
                           fmt::format("GPU {}:", device.ordinal), device.name, device.architecture,
                           formats::format_size(device.memory_bytes), device.multiprocessors,
                           device.vendor == Vendor::hsa ? "compute units" : "multiprocessors",
                           device.reaches_host_memory ? ", reaches all host memory" : "",
                           device.pci_address, is_bound(device) ? ", bound to this rank" : "");
  }
  return lines;
}

std::string as_text(std::string_view label, const Problem &problem) {
  return explain(fmt::format("{}: {}", label, problem.summary), problem.failure) + '\n';
}

} // namespace gangway::cli
