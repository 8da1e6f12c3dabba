#include "cli/doctor.hpp"

#include "cli/examination.hpp"
#include "plugin/gcc/suitability.hpp"
#include "plugin/gcc/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

namespace gangway::cli {
namespace {

Problem problem(std::string_view kind, std::string summary, std::string cause, std::string cure) {
  return {kind, std::move(summary),
          Failure::found(Cause::other, std::move(cause), std::move(cure))};
}

std::string_view variable(const char *name) {
  const char *value = std::getenv(name);
  return value != nullptr ? text::trim(value) : "";
}

/// A driver that the program's run path brings is not loaded here: that would run code which the
/// program's file chose.
std::optional<Problem> check_driver_file(const Loader::Object &driver, const DriverSurvey &survey) {
  const std::string &path = driver.file.path;
  std::error_code unreadable;
  if (std::filesystem::equivalent(path, survey.driver->library_path(), unreadable))
    return std::nullopt;
  const std::string cause = fmt::format("{} leads to {}", driver.found_through, path);
  if (std::filesystem::canonical(path, unreadable).parent_path().filename() == "stubs")
    return problem("stub-library", "the toolkit's stub is loaded in place of the driver", cause,
                   find_code(Vendor::cuda, "STUB_LIBRARY")->cure);
  return problem("driver", "the program will load another driver library than doctor did", cause,
                 "link without that folder, or put it on LD_LIBRARY_PATH to have it examined");
}

Result<LoadOptions> load_options(Vendor vendor) {
  if (vendor == Vendor::cuda)
    return GANGWAY_TRY(gcc::NvptxTuning::read()).load;
  GANGWAY_TRY(gcc::GcnTuning::read());
  return {};
}

/// What the drivers' problems mean for the program, as the plugin sees it: a vendor for which it
/// has no code matters only where nothing else explains, and a GPU that is left out does no harm
/// while another is usable.
void weigh(const Survey &survey, const Examination *program, bool has_device,
           std::vector<Problem> &problems, std::string &notes) {
  std::vector<Problem> absences;
  bool is_explained = has_device;
  for (const bool is_wanted : {true, false})
    for (const DriverSurvey &driver : survey.drivers) {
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

/// The steps open and load, on the device that regions go to by default.
std::optional<Problem> try_device(const DeviceFacts &device, const Examination *program,
                                  const Judge &judge, DriverSurvey &survey) {
  const auto backend =
      judge.attempt({.step = Step::open}, [&] { return survey.driver->open(device.ordinal); });
  if (!backend)
    return Problem{
        "device", fmt::format("{} GPU {} can't be opened", maker_of(device.vendor), device.ordinal),
        backend.error()};
  survey.reached = Step::open;
  if (program == nullptr)
    return std::nullopt;

  const Result<LoadOptions> options = load_options(device.vendor);
  if (!options)
    return Problem{"setting", "a variable can't be read", options.error()};
  for (const Examination::Part &part : program->parts) {
    if (part.contents.code_for(device.vendor).empty())
      continue;
    auto loaded = judge.attempt({.step = Step::load}, [&]() -> Result<ModuleHandle> {
      GANGWAY_TRY((*backend)->attach());
      return (*backend)->load(part.contents.code_for(device.vendor), *options);
    });
    if (loaded)
      continue;
    if (loaded.error().cause == Cause::wrong_image)
      loaded.error().cure = gcc::rebuild_for(device) + "; or update the driver";
    return Problem{"image", "the driver can't load the image of " + part.path, loaded.error()};
  }
  survey.reached = Step::load;
  return std::nullopt;
}

} // namespace

bool diagnose(const Options &options, const std::optional<std::string> &name) {
  apply(options);
  const auto program = name ? std::make_unique<Examination>(*name, options.stock) : nullptr;
  Survey survey = Survey::take(options, [&](const DeviceFacts &device) {
    return program ? program->check_device(device) : Result<>{};
  });

  std::vector<Problem> problems = program ? program->problems : std::vector<Problem>{};
  std::vector<std::pair<const DeviceFacts *, DriverSurvey *>> usable;
  for (DriverSurvey &driver : survey.drivers) {
    if (program && program->drivers.contains(driver.vendor()))
      if (auto other = check_driver_file(*program->drivers.at(driver.vendor()), driver))
        problems.push_back(std::move(*other));
    for (const DeviceFacts &device : driver.usable)
      usable.emplace_back(&device, &driver);
  }
  if (text::lower_case(variable("OMP_TARGET_OFFLOAD")) == "disabled")
    problems.push_back(problem("setting", "offloading is switched off",
                               "OMP_TARGET_OFFLOAD is 'disabled'", "unset it"));
  std::string notes;
  weigh(survey, program.get(), !usable.empty(), problems, notes);
  // libgomp ignores a value that it can't read.
  const auto chosen = text::parse_number(variable("OMP_DEFAULT_DEVICE"), 0, INT32_MAX).value_or(0);
  if (!usable.empty() && chosen >= usable.size())
    problems.push_back(
        problem("setting", "the default device is not a GPU",
                fmt::format("OMP_DEFAULT_DEVICE is {}, and the last usable GPU is device {}",
                            chosen, usable.size() - 1),
                "unset it; devices are numbered from 0"));
  if (problems.empty())
    if (auto failed = try_device(*usable.at(chosen).first, program.get(),
                                 Judge(survey.settings.policy), *usable.at(chosen).second))
      problems.push_back(std::move(*failed));

  fmt::print("{}{}\n{}", program ? program->as_text() : "", as_text(survey), notes);
  // Eight GPUs of one kind have one problem.
  std::vector<std::string> printed;
  for (const Problem &each : problems)
    if (const std::string text = as_text("no", each); std::ranges::count(printed, text) == 0)
      fmt::print("{}", printed.emplace_back(text));
  if (!problems.empty())
    return false;
  const DeviceFacts &device = *usable.at(chosen).first;
  fmt::print("yes: under `gangway run`{}, {} will run on {} GPU {}, {}\n",
             options.simulate ? " with these options" : "",
             program ? program->path() : "a program built for it", maker_of(device.vendor),
             device.ordinal, device.name);
  return true;
}

} // namespace gangway::cli
