// The command line. Each command's work is in a file of its own.
#include "cli/environment.hpp"
#include "cli/flags.hpp"
#include "cli/refusal.hpp"
#include "cli/subprocess.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include <algorithm>

namespace gangway::cli {
namespace {

constexpr int usage_error = 2;

void add_options(CLI::App &command, Options &options) {
  command.add_flag("--require-device", options.require_device, "Having no usable device is fatal");
  command.add_option("--policy", options.policy, "Change verdicts: [step:]CODE=verdict,...")
      ->type_name("RULES");
  command.add_option("--log", options.log, "off, warn (the default), info or debug")
      ->type_name("LEVEL");
  command.add_flag("--plain", options.plain, "No pool, staging or read-ahead");
  command.add_flag("--stock", options.stock, "Use the compiler's own plugin in place of Gangway's");
  command.add_option("--simulate", options.simulate, "Use the software driver")->type_name("cuda");
  const std::string group = "With --simulate";
  command.add_option("--devices", options.devices, "How many devices (1)")
      ->type_name("N")
      ->group(group);
  command.add_option("--arch", options.architectures, "Their architectures (sm_80)")
      ->type_name("A[,A]")
      ->group(group);
  command.add_option("--memory", options.memory, "Each one's memory (4 GiB)")
      ->type_name("SIZE")
      ->group(group);
  command.add_flag("--shared-memory", options.shared_memory, "Devices can reach all host memory")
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

int dispatch(std::vector<std::string> words) {
  CLI::App app("Runs OpenMP offload programs through Gangway.", "gangway");
  app.set_version_flag("--version", "gangway " GANGWAY_VERSION);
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
  flags.add_option("COMPILER", compiler, "Such as gcc, g++, gfortran or mpicc")->required();
  flags.add_option("KIND", vendor, "The kind of device: cuda")->required();
  flags.add_option("--arch", architecture, "The oldest GPU to run on, such as sm_80")
      ->type_name("A");
  flags.callback([&] { fmt::print("{}\n", compile_flags(compiler, vendor, architecture)); });

  if (!words.empty() && words.front() == "run")
    program = take_program(run, words);
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    throw Refusal(
        fmt::format("{}\n  `gangway --help` and `gangway COMMAND --help` list what can be given",
                    error.what()));
  }
  if (!app.get_subcommands().empty())
    return 0;
  fmt::print(stderr, "{}", app.help());
  return usage_error;
}

} // namespace
} // namespace gangway::cli

int main(int count, char **arguments) try {
  return gangway::cli::dispatch({arguments + 1, arguments + count});
} catch (const std::exception &error) {
  std::fprintf(stderr, "gangway: error: %s\n", error.what());
  return gangway::cli::usage_error;
}
