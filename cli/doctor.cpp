#include "cli/doctor.hpp"

#include "cli/examination.hpp"
#include "plugin/gcc/convention.hpp"
#include "plugin/gcc/suitability.hpp"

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
std::optional<Problem> check_driver_file(const Loader::Object &driver, const Survey &survey) {
  const std::string &path = driver.file.path;
  std::error_code unreadable;
  if (std::filesystem::equivalent(path, survey.library, unreadable))
    return std::nullopt;
  const std::string cause = fmt::format("{} leads to {}", driver.found_through, path);
  if (std::filesystem::canonical(path, unreadable).parent_path().filename() == "stubs")
    return problem("stub-library", "the toolkit's stub is loaded in place of the driver", cause,
                   find_code(Vendor::cuda, "STUB_LIBRARY")->cure);
  return problem("driver", "the program will load another driver library than doctor did", cause,
                 "link without that folder, or put it on LD_LIBRARY_PATH to have it examined");
}

/// The steps open and load, on the device that regions go to by default.
std::optional<Problem> try_device(const DeviceFacts &device, const Examination *program,
                                  Survey &survey) {
  const Judge judge(survey.settings.policy);
  const auto backend =
      judge.attempt({.step = Step::open}, [&] { return survey.driver->open(device.ordinal); });
  if (!backend)
    return Problem{"device", fmt::format("GPU {} can't be opened", device.ordinal),
                   backend.error()};
  survey.reached = Step::open;
  if (program == nullptr)
    return std::nullopt;

  const Result<LoadOptions> options = gcc::nvptx_load_options();
  if (!options)
    return Problem{"setting", "a variable can't be read", options.error()};
  for (const Examination::Part &part : program->parts) {
    if (part.contents.texts.empty())
      continue;
    auto loaded = judge.attempt({.step = Step::load}, [&]() -> Result<ModuleHandle> {
      GANGWAY_TRY((*backend)->attach());
      return (*backend)->load(part.contents.texts, *options);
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
  if (program && program->driver != nullptr)
    if (auto other = check_driver_file(*program->driver, survey))
      problems.push_back(std::move(*other));
  if (text::lower_case(variable("OMP_TARGET_OFFLOAD")) == "disabled")
    problems.push_back(problem("setting", "offloading is switched off",
                               "OMP_TARGET_OFFLOAD is 'disabled'", "unset it"));
  // A GPU that is left out does no harm while another is usable.
  std::string notes;
  for (const Problem &each : survey.problems) {
    if (survey.usable.empty() || each.failure.verdict == Verdict::fatal)
      problems.push_back(each);
    else
      notes += as_text(fmt::format("leaving out GPU {}", each.ordinal.value_or(0)), each);
  }
  // libgomp ignores a value that it can't read.
  const auto chosen = text::parse_number(variable("OMP_DEFAULT_DEVICE"), 0, INT32_MAX).value_or(0);
  if (!survey.usable.empty() && chosen >= survey.usable.size())
    problems.push_back(
        problem("setting", "the default device is not a GPU",
                fmt::format("OMP_DEFAULT_DEVICE is {}, and the last usable GPU is device {}",
                            chosen, survey.usable.size() - 1),
                "unset it; devices are numbered from 0"));
  if (problems.empty())
    if (auto failed = try_device(survey.usable.at(chosen), program.get(), survey))
      problems.push_back(std::move(*failed));

  fmt::print("{}{}\n{}", program ? program->as_text() : "", as_text(survey), notes);
  // Eight GPUs of one kind have one problem.
  std::vector<std::string> printed;
  for (const Problem &each : problems)
    if (const std::string text = as_text("no", each); std::ranges::count(printed, text) == 0)
      fmt::print("{}", printed.emplace_back(text));
  if (!problems.empty())
    return false;
  const DeviceFacts &device = survey.usable.at(chosen);
  fmt::print("yes: under `gangway run`{}, {} will run on GPU {}, {}\n",
             options.simulate ? " with these options" : "",
             program ? program->path() : "a program built for it", device.ordinal, device.name);
  return true;
}

} // namespace gangway::cli
