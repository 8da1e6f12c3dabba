/// The drivers and devices of this machine, as the plugin would find them. `gangway info` prints
/// it, and `gangway doctor` builds on it.
#pragma once

#include "cli/environment.hpp"
#include "plugin/runtime/enumerate_devices.hpp"
#include "plugin/runtime/settings.hpp"

namespace gangway::cli {

struct Problem {
  /// A short name for scripts, such as `no-gpu`; docs/commands.md lists them.
  std::string_view kind;
  std::string summary;
  Failure failure;
  /// Empty unless it concerns one GPU.
  std::optional<int> ordinal;
};

struct DriverInfo {
  std::unique_ptr<Driver> driver;
  SystemProbe probe;
  /// Known if the name of the library's file has it.
  std::string library_version;
  /// The last step that succeeded, if any.
  std::optional<Step> reached;
  /// Those that could be described and are not prohibited, and those of them that suit.
  std::vector<DeviceInfo> devices;
  std::vector<DeviceInfo> usable;
  std::vector<Problem> problems;

  Vendor vendor() const { return driver->vendor(); }
};

struct SystemInfo {
  /// Sets the options' variables, starts the drivers and counts, but opens no device.
  static SystemInfo take(const Options &options, const Suitability &suits);

  Settings settings;
  /// In the order in which their devices are numbered.
  std::vector<DriverInfo> drivers;
};

/// The drivers and devices, without the problems.
std::string as_text(const SystemInfo &found);
/// The summary after `label`, with cause and cure below it.
std::string as_text(std::string_view label, const Problem &problem);

} // namespace gangway::cli
