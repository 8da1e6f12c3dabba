#include "cli/survey.hpp"

#include "cli/installation.hpp"
#include "cli/loader.hpp"
#include "cli/refusal.hpp"
#include "plugin/core/report.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace gangway::cli {
namespace {

/// NVIDIA installs libcuda.so.1 as a link to a file such as libcuda.so.580.65.06.
std::string version_in_name(const std::string &library) {
  constexpr std::string_view stem = "libcuda.so.";
  std::error_code unreadable;
  const std::string name = std::filesystem::canonical(library, unreadable).filename();
  return name.starts_with(stem) && name.find('.', stem.size()) != std::string::npos
             ? name.substr(stem.size())
             : "";
}

Problem about_device(const Failure &failure, int ordinal) {
  if (failure.cause == Cause::unmet_requirement)
    return {"unmet-requirement", "a requirement of the program can't be met", failure, ordinal};
  if (failure.cause == Cause::wrong_image)
    return {"wrong-architecture", "the program's code is for another architecture", failure,
            ordinal};
  return {"device", fmt::format("GPU {} can't be used", ordinal), failure, ordinal};
}

/// The driver gives one code for most of these, so the machine's files tell them apart.
Problem about_driver(Failure failure, const Survey &survey) {
  const Machine &machine = survey.machine;
  if (failure.cause == Cause::stub_library)
    return {"stub-library", "the toolkit's stub is loaded in place of the driver", failure};
  const bool versions_differ = !survey.library_version.empty() && !machine.module_version.empty() &&
                               survey.library_version != machine.module_version;
  if (failure.code == find_code(Vendor::cuda, "SYSTEM_DRIVER_MISMATCH")->number ||
      (failure.cause == Cause::broken_installation && versions_differ))
    return {"version-mismatch", "the driver library and the kernel module differ in version",
            failure};

  const bool shows_none = failure.cause == Cause::no_device;
  const bool has_library = !survey.library.empty();
  const auto hidden = [&](const std::string &by) -> Problem {
    failure.cure = "unset the variable, or list a GPU that `nvidia-smi -L` shows; in a job, ask "
                   "the scheduler for a GPU";
    return {"hidden", by + " hides every GPU", failure};
  };
  // A driver that answers with no GPU on the bus may still have one, as under WSL.
  if (shows_none && !machine.hidden_by.empty() && (machine.has_gpu || has_library))
    return hidden(machine.hidden_by);
  if (shows_none && !machine.has_gpu) {
    failure.cure = "run on a machine with an NVIDIA GPU, or on the software device with "
                   "`--simulate cuda`";
    return {"no-gpu", "the machine has no NVIDIA GPU", failure};
  }
  const bool may_be_the_machine =
      shows_none || failure.cause == Cause::no_access || failure.code == cuda::CUDA_ERROR_UNKNOWN;
  if ((shows_none && !has_library) ||
      (may_be_the_machine && machine.obstacle && !machine.obstacle->is_node))
    return {"no-driver", "the machine has an NVIDIA GPU, but no driver for it", failure};
  if (may_be_the_machine && machine.obstacle)
    return {"device-node", "a device node is missing or can't be opened", failure};
  // All else is sound, so the list names only GPUs that the machine lacks.
  if (const char *list = std::getenv("CUDA_VISIBLE_DEVICES"); shows_none && list != nullptr)
    return hidden(fmt::format("CUDA_VISIBLE_DEVICES='{}'", list));
  return {"driver", "the NVIDIA driver can't be used", failure};
}

/// This process's loader read LD_LIBRARY_PATH before the options changed it. Once a file is loaded,
/// it answers to its name.
void load_software_driver() {
  const std::string path = Installation::find().cuda_simulator;
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr)
    throw Refusal(dlerror());
}

} // namespace

Survey Survey::take(const Options &options, const Suitability &suits) {
  apply(options);
  const auto settings = Settings::from_environment();
  if (!settings)
    throw Refusal(settings.error());
  set_log_level(settings->log);
  for (const std::string &sentence : unknown_variables())
    log(LogLevel::warn, sentence);
  if (options.simulate)
    load_software_driver();

  Survey survey{*settings, cuda::inspect_machine(), std::make_unique<cuda::CudaDriver>()};
  Census census = take_census(*survey.driver, Judge(settings->policy), [&](const auto &device) {
    if (std::ranges::count(survey.devices, device.ordinal, &DeviceFacts::ordinal) == 0)
      survey.devices.push_back(device);
    return suits(device);
  });
  survey.library = survey.driver->library().path;
  survey.library_version = version_in_name(survey.library);
  survey.usable = std::move(census.usable);
  survey.reached = Step::count;
  for (const auto &[ordinal, failure] : census.obstacles) {
    survey.problems.push_back(ordinal ? about_device(failure, *ordinal)
                                      : about_driver(failure, survey));
    if (!ordinal)
      survey.reached = failure.step == Step::start ? std::nullopt : std::optional(Step::start);
  }
  Loader loader;
  if (const auto runtime = loader.open("libhsa-runtime64.so.1", nullptr))
    survey.hsa_runtime = (*runtime)->file.path;
  return survey;
}

std::string as_text(const Survey &survey) {
  std::string lines = fmt::format(
      "cuda\n  library:  {}{}\n  module:   {}\n", survey.library.empty() ? "none" : survey.library,
      survey.library_version.empty() ? "" : fmt::format(" ({})", survey.library_version),
      survey.machine.module_version.empty() ? "not loaded" : survey.machine.module_version);
  const auto passed = survey.reached ? static_cast<std::size_t>(*survey.reached) + 1 : 0;
  lines += fmt::format("  passed:   {}{}\n", fmt::join(std::span(step_names).first(passed), ", "),
                       passed == 0 ? "no step" : "");
  for (const DeviceFacts &device : survey.devices)
    lines += fmt::format("  {:10}{}, {}, {}, {} multiprocessors{}\n",
                         fmt::format("GPU {}:", device.ordinal), device.name, device.architecture,
                         text::format_size(device.memory_bytes), device.multiprocessors,
                         device.reaches_host_memory ? ", reaches all host memory" : "");
  return lines + fmt::format("hsa\n  library:  {}\n  passed:   no step: this Gangway has no HSA "
                             "back end, and can't use AMD GPUs\n",
                             survey.hsa_runtime.empty() ? "none" : survey.hsa_runtime);
}

std::string as_text(std::string_view label, const Problem &problem) {
  return explain(fmt::format("{}: {}", label, problem.summary), problem.failure) + '\n';
}

} // namespace gangway::cli
