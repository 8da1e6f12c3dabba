// The command line. Each command's work is in a file of its own.
#include "cli/doctor/doctor.hpp"
#include "cli/environment/environment.hpp"
#include "cli/environment/output.hpp"
#include "cli/environment/refusal.hpp"
#include "cli/environment/subprocess.hpp"
#include "cli/flags/flags.hpp"
#include "cli/json.hpp"
#include "cli/listing.hpp"
#include "cli/program/linking.hpp"
#include "cli/reach.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <system_error>

namespace gangway::cli {
namespace {

constexpr int usage_error = 2;

void add_options(CLI::App &command, Options &options) {
  command.add_flag("--require-device", options.require_device,
                   "A region that lacks a device or code for it is fatal");
  command.add_option("--policy", options.policy, "Change verdicts: [step:]CODE=verdict,...")
      ->type_name("RULES");
  command.add_option("--log", options.log, "How much to say (warn)")
      ->type_name("off|warn|info|debug");
  command.add_flag("--plain", options.plain, "No pool, staging, read-ahead or overlap");
  command.add_flag("--overlap-nowait", options.overlap_nowait,
                   "Under GCC, run nowait regions in the background");
  command.add_flag("--optimize", options.optimize, "Rewrite GCC's kernels for NVIDIA GPUs");
  command.add_flag("--bind", options.bind, "Give each MPI rank one GPU, by its local rank");
  command.add_flag("--summary", options.summary,
                   "At exit, print each region's cost, and the waste");
  command
      .add_option("--trace", options.trace,
                  "Write a timeline for Perfetto; %p is the process, %r the rank")
      ->type_name("FILE");
  command.add_flag("--stock", options.stock, "Use the compiler's own plugin in place of Gangway's");
  command.add_option("--simulate", options.simulate, "Use the software drivers")
      ->type_name("cuda|hsa|cuda,hsa");
  const std::string group = "With --simulate";
  command
      .add_flag("--check", options.check,
                "Look for the program's memory errors; implies --plain and --require-device")
      ->group(group);
  command.add_option("--devices", options.devices, "How many devices (1)")
      ->type_name("N")
      ->group(group);
  command.add_option("--arch", options.architectures, "Their architectures (sm_80, gfx90a)")
      ->type_name("A[,A]")
      ->group(group);
  command.add_option("--memory", options.memory, "Each one's memory (4 GiB)")
      ->type_name("SIZE")
      ->group(group);
  command.add_flag("--shared-memory", options.shared_memory, "Devices can reach all host memory")
      ->group(group);
  command.add_flag("--apu", options.apu, "The AMD GPUs are APUs, as the MI300A is")->group(group);
  command
      .add_flag("--no-peer-access", options.no_peer_access, "No device can reach another's memory")
      ->group(group);
  command
      .add_option("--link", options.link,
                  "Model copies' times: pinned=RATE,pageable=RATE,latency=TIME")
      ->type_name("MODEL")
      ->group(group);
  command.add_option("--kernel-time", options.kernel_time, "Skip kernels; each takes this long")
      ->type_name("DURATION")
      ->group(group);
  command.add_option("--fault", options.faults, "That driver call returns that code; repeatable")
      ->type_name("CALL:CODE[:NTH]")
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->group(group);
}

/// Takes the program and its arguments off the end of the words after `run`, so that none of them
/// is read as an option of ours.
std::vector<std::string> take_program(const CLI::App &run, std::vector<std::string> &words) {
  auto word = words.begin() + 1;
  while (word != words.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option *option = run.get_option_no_throw(*word++);
    if (option != nullptr && option->get_items_expected_min() > 0 && word != words.end())
      ++word;
  }
  std::vector<std::string> program(word != words.end() && *word == "--" ? word + 1 : word,
                                   words.end());
  words.erase(word, words.end());
  return program;
}

void print_info(const Options &options, bool json) {
  const SystemInfo system =
      SystemInfo::query(options, [](const DeviceInfo &) { return Result<>{}; });
  show(json ? as_json(system) : as_text(system));
  if (json)
    return;
  // A system with one vendor's GPUs is not amiss for lacking the other's.
  const bool has_gpu = std::ranges::any_of(system.drivers, [](const DriverInfo &each) {
    return each.problems.empty() || each.problems.front().kind != "no-gpu";
  });
  for (const DriverInfo &each : system.drivers)
    for (const Problem &problem : each.problems)
      if (!has_gpu || problem.kind != "no-gpu")
        show("\n" + as_text("problem", problem));
}

void print_explanation(const std::vector<std::string> &words, bool json) {
  const auto settings = Settings::from_environment();
  if (!settings)
    throw Refusal(settings.error());
  const auto found = explain_code(words.size() > 1 ? std::optional(words.front()) : std::nullopt,
                                  words.empty() ? "" : words.back(), settings->policy);
  fmt::print("{}", json ? as_json(found) : as_text(found));
}

void check_command(const CLI::App &app, const std::string &word) {
  std::vector<std::string_view> names;
  for (const CLI::App *command : app.get_subcommands({}))
    names.emplace_back(command->get_name());
  if (word.starts_with('-') || std::ranges::count(names, word) != 0)
    return;
  const std::string_view guess = formats::closest(word, names);
  throw Refusal(guess.empty() ? fmt::format("'{0}' is not a command; `gangway --help` lists them, "
                                            "and `gangway run {0}` runs a program",
                                            word)
                              : fmt::format("'{}' is not a command; is it {}?", word, guess));
}

int dispatch(std::vector<std::string> words) {
  CLI::App app("Runs OpenMP offload programs through Gangway.", "gangway");
  app.set_version_flag("--version", "gangway " GANGWAY_VERSION);
  // For the man page and the completion. An empty group hides it.
  const CLI::Option &wants_listing = *app.add_flag("--list-options")->group("");
  app.require_subcommand(0, 1);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);

  Options options;
  std::vector<std::string> program;
  CLI::App &run =
      *app.add_subcommand("run", "Run a program: gangway run [options] [--] PROGRAM ARGS");
  add_options(run, options);
  run.callback([&] {
    if (program.empty())
      throw Refusal("no program is named: gangway run [options] [--] PROGRAM ARGS");
    apply(options);
    if (options.stock) {
      Linking::of(path_of_program(program.front())).check_stock();
    } else {
      check_reach(program);
      bind_to_mig_instance();
    }
    execute(program);
  });

  CLI::App &env =
      *app.add_subcommand("env", "Print the same environment, for eval \"$(gangway env)\"");
  add_options(env, options);
  env.callback([&] { fmt::print("{}", as_exports(apply(options))); });

  std::string compiler;
  std::string vendor;
  std::optional<std::string> architecture;
  CLI::App &flags =
      *app.add_subcommand("flags", "Print compile flags, to go after the source files");
  flags.add_option("COMPILER", compiler, "Such as gcc, gfortran, clang++, flang or mpicc")
      ->required();
  flags.add_option("KIND", vendor, "The kind of device")
      ->type_name("cuda|hsa|cuda,hsa|host")
      ->required();
  flags
      .add_option("--arch", architecture,
                  "The oldest NVIDIA GPU to run on, or the AMD one: sm_80, gfx90a")
      ->type_name("A[,A]");
  bool for_openacc = false;
  flags.add_flag("--openacc", for_openacc, "For OpenACC in place of OpenMP, with GCC");
  flags.callback(
      [&] { fmt::print("{}\n", compile_flags(compiler, vendor, architecture, for_openacc)); });

  bool json = false;
  CLI::App &info = *app.add_subcommand("info", "List drivers and devices");
  info.add_flag("--json", json, "Print JSON");
  add_options(info, options);
  info.callback([&] { print_info(options, json); });

  int status = 0;
  std::optional<std::string> file;
  CLI::App &doctor =
      *app.add_subcommand("doctor", "Tell whether a program will run on a GPU, and if not, why");
  doctor.add_option("PROGRAM", file, "An executable or a shared library; it is never run");
  add_options(doctor, options);
  doctor.add_flag("--json", json, "Print only what --optimize does, as JSON")
      ->needs("--optimize")
      ->needs("PROGRAM");
  doctor.callback([&] {
    if (json) {
      apply(options);
      fmt::print("{}", as_json(optimize(ProgramInfo(file.value_or(""), false))));
    } else {
      status = diagnose(options, file) ? 0 : 1;
    }
  });

  bool all = false;
  std::vector<std::string> code;
  CLI::App &explain =
      *app.add_subcommand("explain", "Explain a status code: gangway explain [VENDOR] CODE");
  CLI::Option *code_option =
      explain
          .add_option("CODE", code, "A number or a name, perhaps after cuda, hsa, nvrtc or nccl")
          ->expected(1, 2)
          ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  CLI::Option *json_option = explain.add_flag("--json", json, "Print JSON");
  explain.add_flag("--all", all, "Print every code, as Markdown")
      ->excludes(code_option, json_option);
  explain.callback(
      [&] { all ? fmt::print("{}", page_of_codes()) : print_explanation(code, json); });

  if (!words.empty())
    check_command(app, words.front());
  if (!words.empty() && words.front() == "run")
    program = take_program(run, words);
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    throw Refusal("{}\n  `gangway --help` and `gangway COMMAND --help` list what can be given",
                  error.what());
  }
  if (!app.get_subcommands().empty())
    return status;
  if (wants_listing) {
    fmt::print("{}", list_options(app));
    return 0;
  }
  fmt::print(stderr, "{}", app.help());
  return usage_error;
}

} // namespace
} // namespace gangway::cli

int main(int count, char **arguments) try {
  const int status = gangway::cli::dispatch({arguments + 1, arguments + count});
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "can't write the output");
  return status;
} catch (const std::exception &error) {
  gangway::cli::show(std::string("gangway: error: ") + error.what() + "\n", stderr);
  return gangway::cli::usage_error;
}
