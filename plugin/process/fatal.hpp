/// How a fatal verdict ends the process: one report and one exit with status 1, however many
/// threads fail at once, and even if the program ignores an error return. One of several MPI ranks
/// ends its job instead. Thread-safe.
#pragma once

#include <string_view>

namespace gangway {

struct DeviceInfo;
struct Failure;

inline constexpr std::string_view out_of_host_memory =
    "the host has no memory left\n  cause: an allocation failed\n  cure:  ask the scheduler for "
    "more memory";

/// Prints the report unless there has been one, and returns, so it is safe under any lock. The
/// caller then returns failure to the runtime, or calls `end_process`.
/// `preface` is printed before it, as it is.
void report_fatal(std::string_view report, std::string_view preface = {});
/// Likewise, for device code that has called `exit`: no report, and its status in place of 1.
void report_device_exit(int status);
bool has_fatal_error();
int exit_status();

/// Call it with no lock held, ours or the runtime's: exit handlers need them.
[[noreturn]] void end_process();
/// Both of those.
[[noreturn]] void die(std::string_view report);
/// After `doom`: flushes the program's files and aborts, with no exit handler. Safe under any lock.
[[noreturn]] void abort_process();

/// Says that work moves to the host, at the level that the failure's verdict has, and remembers it.
void report_fallback(std::string_view headline, const Failure &failure, const DeviceInfo &device);
/// Keeps, for the public API, why work first moved to the host.
void remember_fallback(std::string_view report);
/// Null if it never did. The text lives for ever.
const char *fallback_reason();

} // namespace gangway
