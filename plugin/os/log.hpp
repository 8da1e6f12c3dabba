/// Messages. Each is one write to standard error, with host name and rank under MPI. Thread-safe.
#pragma once

#include "plugin/status/explain.hpp"
#include <atomic>

namespace gangway {

enum class LogLevel { off, warn, info, debug };

inline std::atomic<LogLevel> log_level{LogLevel::warn};
inline void set_log_level(LogLevel level) { log_level = level; }
inline bool logs(LogLevel level) { return level <= log_level.load(std::memory_order_relaxed); }
/// Prints only if the user's level includes this one. `off` gives a warning that always prints.
/// Below the level `info`, one rank on a host prints a warning for all that meet it.
void log(LogLevel level, std::string_view text);
/// Prints `gangway: KIND: TEXT`, whatever the level.
void print(std::string_view kind, std::string_view text);

} // namespace gangway
