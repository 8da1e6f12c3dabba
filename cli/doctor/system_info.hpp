/// The drivers and devices of this system, as the plugin would find them. `gangway info` prints
/// it, and `gangway doctor` builds on it. For one thread.
#pragma once

#include "cli/environment/environment.hpp"
#include "plugin/runtime/enumerate_devices.hpp"
#include "plugin/runtime/settings.hpp"

namespace gangway::cli {

/// A reason why a program can't use a GPU.
struct Problem {
  /// A short name for scripts, such as `no-gpu`; docs/commands.md lists them.
  std::string_view kind;
  std::string summary;
  Failure failure;
  /// Empty unless the problem concerns one GPU.
  std::optional<int> ordinal;
  /// The program's runtime will not load Gangway's plugin, which therefore can't report anything.
  bool keeps_plugin_out = false;

  static Problem found(std::string_view kind, std::string summary, std::string cause,
                       std::string cure) {
    return {kind, std::move(summary),
            Failure::found(Cause::other, std::move(cause), std::move(cure)), std::nullopt,
            kind == "plugin"};
  }
};

/// One vendor's driver, which this owns, and what was found through it.
struct DriverInfo {
  std::unique_ptr<Driver> driver;
  SystemProbe probe;
  /// The version is known if the name of the library's file has it.
  std::string library_version;
  /// The last step that succeeded, if any.
  std::optional<Step> reached;
  /// The devices that could be described and are not prohibited, and those that suit the program.
  std::vector<DeviceInfo> devices;
  std::vector<DeviceInfo> usable;
  std::vector<Problem> problems;

  Vendor vendor() const { return driver->vendor(); }
};

struct SystemInfo {
  /// Sets the options' variables, starts the drivers and counts, but opens no device.
  static SystemInfo query(const Options &options, const Suitability &suits);

  Settings settings;
  /// The drivers, in the order in which their devices are numbered.
  std::vector<DriverInfo> drivers;
};

/// The drivers and devices, without the problems.
std::string as_text(const SystemInfo &system);
/// The summary after `label`, with cause and cure below it.
std::string as_text(std::string_view label, const Problem &problem);

} // namespace gangway::cli
