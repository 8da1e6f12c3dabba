#include "plugin/process/fatal.hpp"

#include "plugin/os/flush.hpp"
#include "plugin/os/log.hpp"
#include "plugin/process/mpi_abort.hpp"
#include "plugin/profile/recorder.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <tuple>

namespace gangway {
namespace {

std::atomic<bool> has_failed;
std::atomic<int> final_status{1};
/// The one thread that may call `exit`.
std::atomic<pid_t> exiting_thread{0};

[[noreturn]] void exit_once() {
  if (pid_t other = 0;
      exiting_thread.compare_exchange_strong(other, gettid()) || other == gettid()) {
    mpi::abort_if_shared(final_status);
    // Fortran's units and the program's own files are flushed by exit handlers. From inside a
    // handler, glibc goes on with the remaining ones and uses the new status.
    std::exit(final_status);
  }
  // The exiting thread may need something that this one holds, such as the dynamic loader's lock.
  std::this_thread::sleep_for(std::chrono::seconds(20));
  _exit(final_status);
}

/// Lets only one thread go on with `exit`, and gives it the right status.
void join_exit() {
  if (exiting_thread != gettid())
    exit_once();
}

/// After our failure return, libgomp calls `exit` on every thread that saw one, and `exit` is not
/// thread-safe. The first thing that it does is to destroy the calling thread's objects, which
/// gives us the chance to let only one thread through.
struct ExitGate {
  ExitGate() = default;
  ExitGate(const ExitGate &) = delete;
  ExitGate &operator=(const ExitGate &) = delete;
  ~ExitGate() { join_exit(); }
};

/// Another thread may be inside printf, and may never come out.
void flush_if_free(std::FILE *stream) {
  if (ftrylockfile(stream) != 0)
    return;
  std::fflush(stream);
  funlockfile(stream);
}

void report_once(std::string_view report, std::string_view preface, int status) {
  static std::once_flag reported;
  std::call_once(reported, [&] {
    final_status = status;
    has_failed = true;
    flush_if_free(stdout);
    std::ignore = write(STDERR_FILENO, preface.data(), preface.size());
    if (!report.empty())
      print("error", report);
    // The process may end without its exit handlers.
    if (profile::Recorder *recorder = profile::Recorder::get())
      recorder->finish();
    std::atexit(join_exit);
  });
  thread_local const ExitGate gate;
}

} // namespace

void report_fatal(std::string_view report, std::string_view preface) {
  report_once(report, preface, 1);
}

void report_device_exit(int status) { report_once({}, {}, status); }

bool has_fatal_error() { return has_failed.load(std::memory_order_relaxed); }

void fatal_exit(ExitMode mode, std::string_view report) {
  report_fatal(report);
  if (mode == ExitMode::with_handlers)
    exit_once();
  mpi::abort_if_shared(final_status);
  if (mode == ExitMode::without_handlers)
    exit_without_handlers(final_status);
  flush_streams();
  std::abort();
}

void exit_without_handlers(int status) {
  flush_programs_files();
  _exit(status);
}

void report_in_static_program(std::string_view text, bool is_fatal) {
  std::ignore = write(STDERR_FILENO, text.data(), text.size());
  if (is_fatal)
    _exit(1);
}

} // namespace gangway
