/// How a fatal verdict ends the process: one report and one exit, however many threads fail at
/// once, and even if the program ignores an error return. One of several MPI ranks ends its job
/// instead. Thread-safe.
#pragma once

#include <string_view>

namespace gangway {

/// The three ways to end a process. The status is 1, unless device code has chosen another.
enum class ExitMode {
  /// `exit`, as libgomp ends a program. Exit handlers need every lock, so none may be held.
  with_handlers,
  /// `_exit`, after flushing C's streams and Fortran's units. Safe under any lock.
  without_handlers,
  /// `abort`, after flushing C's streams, as LLVM's runtime ends a program. Safe under any lock.
  abort,
};

inline constexpr std::string_view out_of_host_memory =
    "the host has no memory left\n  cause: an allocation failed\n  cure:  ask the scheduler for "
    "more memory";

/// Prints the report unless it is empty or there has been one, and returns, so it is safe under any
/// lock. The caller then returns failure to the OpenMP runtime, or calls `fatal_exit`. `preface` is
/// printed before the report, as it is.
void report_fatal(std::string_view report, std::string_view preface = {});
/// `report_fatal` for device code that has called `exit`: no report, and its status in place of 1.
void report_device_exit(int status);
bool has_fatal_error();

/// Calls `report_fatal`, which waits for another thread's report, and ends the process.
[[noreturn]] void fatal_exit(ExitMode mode, std::string_view report = {});
/// `ExitMode::without_handlers` for a process that has had no fatal error.
[[noreturn]] void exit_without_handlers(int status);

/// For a program that is linked with `-static`, which opens a plugin with a second C library:
/// thread-local variables crash there, and `exit` knows neither the program's files nor its
/// handlers. Prints the text as it is, and if it is fatal, ends the process.
void report_in_static_program(std::string_view text, bool is_fatal);

} // namespace gangway
