/// Keeps the program's other threads from going on with stale data while a doomed process exits.
///
/// Once libgomp's exit handler has closed a device, libgomp runs that device's regions on the host,
/// which lacks the device's data, and without a call to the plugin. A thread could print such a
/// result before the process is gone. So where there are other threads, the process ends inside
/// that handler. Exit handlers from before the first device construct then don't run.
#pragma once

#include "plugin/process/fatal.hpp"

namespace gangway::gcc {

/// Call on each visit to the plugin.
void note_thread();
/// Call if the failing thread is known to have company, as in a parallel region.
void note_other_threads();

/// Flushes C's streams and Fortran's units, and exits. Safe under libgomp's locks.
[[noreturn]] void end_now(int status = exit_status());
/// The same, after a report.
[[noreturn]] void die_now(std::string_view report);
/// Calls `end_now` if there are other threads, which libgomp's lock then holds back.
void end_now_if_others_run();

} // namespace gangway::gcc
