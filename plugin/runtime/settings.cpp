#include "plugin/runtime/settings.hpp"

#include "plugin/os/mpi_job.hpp"
#include "plugin/profile/recorder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace gangway {
namespace {

constexpr std::string_view known_variables[] = {"GANGWAY_REQUIRE_DEVICE",
                                                "GANGWAY_POLICY",
                                                "GANGWAY_LOG",
                                                "GANGWAY_PLAIN",
                                                "GANGWAY_OVERLAP_NOWAIT",
                                                "GANGWAY_OPTIMIZE",
                                                "GANGWAY_OPTIMIZE_DUMP",
                                                "GANGWAY_BIND",
                                                "GANGWAY_SUMMARY",
                                                "GANGWAY_TRACE",
                                                "GANGWAY_POOL_LIMIT",
                                                "GANGWAY_CACHE_DIR",
                                                "GANGWAY_SYSTEM_ROOT",
                                                "GANGWAY_TOOLCHAINS",
                                                "GANGWAY_SIM_DEVICES",
                                                "GANGWAY_SIM_APU",
                                                "GANGWAY_SIM_PEER_ACCESS",
                                                "GANGWAY_SIM_LINK",
                                                "GANGWAY_SIM_ARCH",
                                                "GANGWAY_SIM_COMPUTE_MODE",
                                                "GANGWAY_SIM_MEMORY",
                                                "GANGWAY_SIM_SHARED_MEMORY",
                                                "GANGWAY_SIM_CHECK",
                                                "GANGWAY_SIM_FAULT",
                                                "GANGWAY_SIM_SCHEDULE",
                                                "GANGWAY_SIM_THREADS",
                                                "GANGWAY_SIM_STUCK_SECONDS",
                                                "GANGWAY_SIM_KERNEL_TIME",
                                                "GANGWAY_SIM_CALL_COUNTS"};

constexpr std::string_view log_levels[] = {"off", "warn", "info", "debug"};

/// A program with raised rights takes no code from a place that its caller names.
std::string cache_folder_from_environment() {
  const auto value_of = [](const char *name) {
    const char *value = secure_getenv(name);
    return std::string(formats::trim(value != nullptr ? value : ""));
  };
  if (const std::string chosen = value_of("GANGWAY_CACHE_DIR"); !chosen.empty())
    return formats::parse_switch(chosen).value_or(true) ? chosen : "";
  if (const std::string caches = value_of("XDG_CACHE_HOME"); caches.starts_with('/'))
    return caches + "/gangway";
  const std::string home = value_of("HOME");
  return home.starts_with('/') ? home + "/.cache/gangway" : "";
}

} // namespace

formats::Parsed<Settings> Settings::from_environment() {
  Settings settings;
  formats::VariableReader read;
  read("GANGWAY_REQUIRE_DEVICE", settings.require_device, formats::parse_switch);
  read("GANGWAY_POLICY", settings.policy, Overrides::parse);
  read("GANGWAY_LOG", settings.log,
       [](const char *value) { return formats::parse_choice(value, log_levels); });
  read("GANGWAY_PLAIN", settings.plain, formats::parse_switch);
  read("GANGWAY_SIM_CHECK", settings.check, formats::parse_switch);
  settings.plain = settings.plain || settings.check;
  settings.require_device = settings.require_device || settings.check;
  read("GANGWAY_BIND", settings.bind, formats::parse_switch);
  if (settings.bind) {
    const auto parse = formats::number_between(0, INT32_MAX);
    settings.local_rank = parse(mpi::rank().value_or("")).value_or(0);
    if (const char *variable = mpi::local_rank_variable())
      read(variable, settings.local_rank, parse);
  }
  read("GANGWAY_SUMMARY", settings.summary, formats::parse_switch);
  // A program with raised rights writes to no file that its caller names.
  if (secure_getenv("GANGWAY_TRACE") != nullptr)
    read("GANGWAY_TRACE", settings.trace,
         [](std::string_view value) -> formats::Parsed<std::string> {
           const formats::Parsed<std::string> path = profile::expand_path(value);
           return path ? std::string(formats::trim(value)) : path;
         });
  read("GANGWAY_OVERLAP_NOWAIT", settings.overlap_nowait, formats::parse_switch);
  read("GANGWAY_OPTIMIZE", settings.optimize, formats::parse_switch);
  // The checks know GCC's stacks and names.
  settings.optimize = settings.optimize && !settings.check;
  if (const char *const folder = secure_getenv("GANGWAY_OPTIMIZE_DUMP"))
    settings.optimize_dump = formats::trim(folder);
  read("GANGWAY_POOL_LIMIT", settings.pool_limit, formats::parse_size);
  settings.cache_folder = cache_folder_from_environment();
  // The OpenMP runtime complains of a bad value itself.
  const std::string offload = formats::lower_case(formats::variable("OMP_TARGET_OFFLOAD"));
  settings.offload_is_mandatory = offload == "mandatory";
  settings.offload_is_disabled = offload == "disabled";
  if (const auto number =
          formats::parse_number(formats::variable("OMP_DEFAULT_DEVICE"), 0, INT32_MAX))
    settings.default_device = *number;
  if (!read.complaint.empty())
    return std::unexpected(read.complaint);
  return settings;
}

std::vector<std::string> unknown_variables() {
  std::vector<std::string> sentences;
  for (char **entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string_view name = assignment.substr(0, assignment.find('='));
    if (formats::lower_case(name.substr(0, 8)) != "gangway_" ||
        std::ranges::count(known_variables, name) != 0)
      continue;
    // Module systems set such names for every package, and they are not meant for us.
    constexpr std::string_view places[] = {"ROOT", "HOME", "DIR", "PATH", "PREFIX", "VERSION"};
    if (std::ranges::count(places, name.substr(8)) != 0)
      continue;
    const std::string_view guess = formats::closest(name, known_variables);
    sentences.push_back(fmt::format("{} is not a setting of this Gangway, and has no effect{}",
                                    name, guess.empty() ? "" : fmt::format("; is it {}?", guess)));
  }
  return sentences;
}

void start_logging(const Settings &settings) {
  set_log_level(settings.log);
  for (const std::string &sentence : unknown_variables())
    log(LogLevel::warn, sentence);
  if (settings.bind && mpi::rank() && mpi::local_rank_variable() == nullptr)
    log(LogLevel::warn, "the launcher gives no local rank, so GANGWAY_BIND goes by the rank in the "
                        "job; ranks share a GPU unless those on a host are consecutive");
}

void note_nothing_to_rewrite(const Settings &settings, std::string_view code) {
  static std::atomic<bool> has_warned;
  if (settings.optimize && !has_warned.exchange(true))
    log(LogLevel::warn, fmt::format("GANGWAY_OPTIMIZE has nothing to rewrite in {}: it takes only "
                                    "GCC's code for NVIDIA GPUs",
                                    code));
}

const Settings &process_settings(ExitMode exit_mode) {
  static const auto *const settings = [] {
    auto parsed = std::make_unique<formats::Parsed<Settings>>(Settings::from_environment());
    if (*parsed) {
      start_logging(**parsed);
      if (formats::Parsed<void> started =
              profile::Recorder::start((*parsed)->summary, (*parsed)->trace);
          !started)
        *parsed = std::unexpected(std::move(started.error()));
    }
    return parsed.release();
  }();
  if (!*settings)
    fatal_exit(exit_mode, settings->error());
  return **settings;
}

} // namespace gangway
