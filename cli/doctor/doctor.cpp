#include "cli/doctor/doctor.hpp"

#include "cli/doctor/optimization.hpp"
#include "cli/environment/output.hpp"
#include "formats/environment.hpp"
#include "plugin/gcc/kernel_abi/suitability.hpp"
#include "plugin/gcc/kernel_abi/tuning.hpp"
#include "plugin/llvm/kernel_abi/kernel_abi.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace gangway::cli {
namespace {

/// A driver that the program's run path brings is not loaded here: that would run code which the
/// program's file chose.
std::optional<Problem> check_driver_file(const Loader::Object &driver, const DriverInfo &info) {
  const std::string &path = driver.file.path;
  std::error_code unreadable;
  if (std::filesystem::equivalent(path, info.driver->library_path(), unreadable))
    return std::nullopt;
  const std::string cause = driver.route();
  if (std::filesystem::canonical(path, unreadable).parent_path().filename() == "stubs")
    return Problem::found("stub-library", "the toolkit's stub is loaded in place of the driver",
                          cause, find_code(Vendor::cuda, "STUB_LIBRARY")->cure);
  return Problem::found(
      "driver", "the program will load another driver library than doctor did", cause,
      "link without that folder, or put it on LD_LIBRARY_PATH to have it examined");
}

Result<LoadOptions> load_options(Vendor vendor, const ProgramInfo &program) {
  if (!program.libraries.empty())
    return GANGWAY_TRY(llvm::Tuning::read()).load;
  if (vendor == Vendor::cuda)
    return GANGWAY_TRY(gcc::NvptxTuning::read()).load;
  GANGWAY_TRY(gcc::GcnTuning::read());
  return {};
}

/// What the drivers' problems mean for the program, as the plugin sees it: a vendor for which it
/// has no code matters only where nothing else explains, and a GPU that is left out does no harm
/// while another is usable.
void add_driver_problems(const SystemInfo &system, const ProgramInfo *program, bool has_device,
                         std::vector<Problem> &problems, std::string &notes) {
  std::vector<Problem> absences;
  bool is_explained = has_device;
  for (const bool is_wanted : {true, false})
    for (const DriverInfo &driver : system.drivers) {
      if (is_wanted != (program == nullptr || program->may_use(driver.vendor())) ||
          (!is_wanted && is_explained))
        continue;
      for (const Problem &each : driver.problems) {
        const bool is_fatal = each.failure.verdict == Verdict::fatal;
        if (each.kind == "no-gpu" && !is_fatal) {
          if (is_wanted)
            absences.push_back(each);
        } else if (!has_device || is_fatal) {
          problems.push_back(each);
          is_explained = true;
        } else {
          const std::string_view maker = maker_of(driver.vendor());
          notes += as_text(each.ordinal ? fmt::format("leaving out {} GPU {}", maker, *each.ordinal)
                                        : fmt::format("leaving out {} GPUs", maker),
                           each);
        }
      }
    }
  if (is_explained || absences.empty())
    return;
  problems.push_back(absences.front());
  if (absences.size() > 1)
    problems.back().summary += " and no AMD GPU";
}

/// Tries the steps `open` and `load` on the device that regions go to by default.
std::optional<Problem> try_device(const DeviceInfo &device, const ProgramInfo *program,
                                  const ErrorHandler &errors, DriverInfo &info) {
  const auto backend = errors.attempt({.step = Step::open}, [&] {
    return info.driver->open(device.ordinal, StockRuntime::libgomp);
  });
  if (!backend)
    return Problem{
        "device", fmt::format("{} GPU {} can't be opened", maker_of(device.vendor), device.ordinal),
        backend.error()};
  info.reached = Step::open;
  if (program == nullptr)
    return std::nullopt;

  const Result<LoadOptions> options = load_options(device.vendor, *program);
  if (!options)
    return Problem{"setting", "a variable can't be read", options.error()};
  std::vector<std::pair<std::string, std::vector<std::string_view>>> modules;
  for (const ProgramInfo::Part &part : program->parts)
    if (!part.contents.code_for(device.vendor).empty())
      modules.emplace_back(part.path, part.contents.code_for(device.vendor));
  std::deque<std::string> copies;
  for (const llvm::Library &library : program->libraries) {
    const image::LlvmImage &code = *library.image_for(device).value();
    // PTX must end in a zero, which Clang's lacks.
    const bool is_ptx = code.kind == image::LlvmImage::Kind::ptx;
    modules.push_back({library.path, {copies.emplace_back(code.bytes).append(is_ptx ? 1 : 0, 0)}});
  }
  for (const auto &module : modules) {
    auto loaded = errors.attempt({.step = Step::load}, [&]() -> Result<ModuleHandle> {
      GANGWAY_TRY((*backend)->attach(Attachment::lasting));
      return (*backend)->load(module.second, *options);
    });
    if (loaded)
      continue;
    if (loaded.error().cause == Cause::wrong_image)
      loaded.error().cure =
          (program->libraries.empty() ? gcc::rebuild_for(device) : llvm::rebuild_for(device)) +
          "; or update the driver";
    return Problem{"image", "the driver can't load the image of " + module.first, loaded.error()};
  }
  info.reached = Step::load;
  return std::nullopt;
}

bool give_verdict(const Options &options, const ProgramInfo *program) {
  SystemInfo system = SystemInfo::query(options, [&](const DeviceInfo &device) {
    return program ? program->check_device(device) : Result<>{};
  });

  std::vector<Problem> problems = program ? program->problems : std::vector<Problem>{};
  std::vector<std::pair<const DeviceInfo *, DriverInfo *>> usable;
  for (DriverInfo &driver : system.drivers) {
    if (program && program->drivers.contains(driver.vendor()))
      if (auto other = check_driver_file(*program->drivers.at(driver.vendor()), driver))
        problems.push_back(std::move(*other));
    for (const DeviceInfo &device : driver.usable)
      usable.emplace_back(&device, &driver);
  }
  if (system.settings.offload_is_disabled)
    problems.push_back(Problem::found("setting", "offloading is switched off",
                                      "OMP_TARGET_OFFLOAD is 'disabled'", "unset it"));
  std::string notes;
  // Clang's x86-64 devices come after the GPUs.
  const std::size_t count =
      usable.size() + (program && program->suits_host() ? llvm::host_devices : 0);
  add_driver_problems(system, program, count != 0, problems, notes);
  if (count == 0 && problems.empty())
    problems.push_back(
        Problem::found("image", "the program has no image that this Gangway can load",
                       "it holds no machine code or PTX for a GPU",
                       "build it with the flags that `gangway flags` prints, and without "
                       "-fopenmp-target-jit"));
  const auto chosen = static_cast<std::size_t>(system.settings.default_device.value_or(0));
  if (count != 0 && chosen >= count)
    problems.push_back(
        Problem::found("setting", "the default device is not a GPU",
                       fmt::format("OMP_DEFAULT_DEVICE is {}, and the last usable {} is device {}",
                                   chosen, count > usable.size() ? "one" : "GPU", count - 1),
                       "unset it; devices are numbered from 0"));
  if (problems.empty() && chosen < usable.size())
    if (auto failed = try_device(*usable.at(chosen).first, program,
                                 ErrorHandler(system.settings.policy), *usable.at(chosen).second))
      problems.push_back(std::move(*failed));

  show(fmt::format("{}{}\n{}", program ? program->as_text() : "", as_text(system), notes));
  if (program != nullptr && system.settings.optimize && !options.stock)
    show(as_text(optimize(*program)));
  // Eight GPUs of one kind have one problem.
  std::vector<std::string> printed;
  for (const Problem &each : problems)
    if (const std::string text = as_text("no", each); std::ranges::count(printed, text) == 0)
      show(printed.emplace_back(text));
  if (!problems.empty())
    return false;
  std::string place = "the x86-64 device, which is the host's processor";
  if (chosen < usable.size()) {
    const DeviceInfo &device = *usable.at(chosen).first;
    place = fmt::format("{} GPU {}, {}, at {}", maker_of(device.vendor), device.ordinal,
                        device.name, device.pci_address);
  }
  show(fmt::format("yes: under `gangway run`{}, {} will run on {}\n",
                   options.simulate ? " with these options" : "",
                   program ? program->path() : "a program built for it", place));
  return true;
}

} // namespace

bool diagnose(const Options &options, const std::optional<std::string> &name) {
  apply(options);
  if (!name)
    return give_verdict(options, nullptr);
  const ProgramInfo program(*name, options.stock);
  const bool will_run = give_verdict(options, &program);
  if (!program.leaves_out_llvm)
    return will_run;
  show("\nThat was the code from GCC. This is the code from Clang:\n");
  const ProgramInfo rest(*name, options.stock, true);
  return give_verdict(options, &rest) && will_run;
}

} // namespace gangway::cli
