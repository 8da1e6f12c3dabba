/// What happens to work that would pass Gangway by: it gets one warning, or is fatal if a device is
/// required. Thread-safe.
#pragma once

#include "plugin/runtime/settings.hpp"

#include <atomic>
#include <filesystem>

namespace gangway {

/// Warns that Gangway does not serve this program, and starts neither a summary nor a trace. Where
/// a device is required, or a setting is bad, it gives the report of that instead.
formats::Parsed<void> announce_own_runtime(const Failure &reason);
/// The same, and such a report is fatal.
void leave_to_own_runtime(const Failure &reason, ExitMode exit_mode);
inline std::atomic<bool> is_left_to_own_runtime{false};

/// For a construct whose device number is that of no device, while there are some. The host's own
/// number is the program's choice, unless it comes from OMP_DEFAULT_DEVICE.
void check_device_number(std::int64_t number, bool is_default, int devices,
                         const Settings &settings, ExitMode exit_mode);
/// Ends the process if a device is required and OMP_TARGET_OFFLOAD is `disabled`.
void check_offload_is_enabled(const Settings &settings, ExitMode exit_mode);

/// The file of the loaded object that holds an address.
std::filesystem::path file_holding(const void *address);
/// The folder of the plugins that belong to this libgangway.so.
std::filesystem::path own_plugin_folder();
/// Whether a folder is the plugin folder of any installation, such as a module file's.
bool holds_gangways_plugins(const std::filesystem::path &folder);
/// Opens the library that the object at `client` would get without Gangway's folders, or else the
/// one beside the object at `neighbour`. Null if there is none.
void *open_stock_library(const std::string &name, const void *client, const void *neighbour);

} // namespace gangway
