/// Messages. Each is one write to standard error, with host name and rank under MPI. Thread-safe.
#pragma once

#include "plugin/runtime/settings.hpp"

#include <atomic>

namespace gangway {

struct DeviceInfo;

inline std::atomic<LogLevel> log_level{LogLevel::warn};
inline void set_log_level(LogLevel level) { log_level = level; }
inline bool logs(LogLevel level) { return level <= log_level.load(std::memory_order_relaxed); }
/// Prints only if the user's level includes this one. `off` gives a warning that always prints.
/// Below the level `info`, one rank on a host prints a warning for all that meet it.
void log(LogLevel level, std::string_view text);
void log_error(std::string_view text);
/// Whatever the level.
void print(std::string_view kind, std::string_view text);

/// The call, the code's name and number, and its meaning; or what Gangway found.
std::string cause_of(const Failure &failure);
std::string cure_for(const Failure &failure);
/// The headline, with cause, details and cure on lines below it.
std::string explain(std::string_view headline, const Failure &failure);
/// A further line, which says where in the machine a GPU is. Empty without an address.
std::string gpu_line(Vendor vendor, int ordinal, std::string_view pci_address);
/// With that line.
std::string explain(std::string_view headline, const Failure &failure, const DeviceInfo &device);

} // namespace gangway
