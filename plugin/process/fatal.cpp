#include "plugin/process/fatal.hpp"

#include "plugin/os/flush.hpp"
#include "plugin/process/mpi_abort.hpp"
#include "plugin/os/log.hpp"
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

std::atomic<bool> doomed;
std::atomic<int> final_status{1};
std::atomic<bool> exit_is_claimed;
thread_local bool this_thread_exits = false;
std::atomic<const std::string *> first_fallback;

/// After our failure return, libgomp calls `exit` on every thread that saw one, and `exit` is not
/// thread-safe. The first thing that it does is to destroy the calling thread's objects, which
/// gives us the chance to let only one thread through.
struct ExitGate {
  ExitGate() = default;
  ExitGate(const ExitGate &) = delete;
  ExitGate &operator=(const ExitGate &) = delete;
  ~ExitGate() {
    if (!this_thread_exits)
      end_process();
  }
};

/// Another thread may be inside printf, and may never come out.
void flush_if_free(std::FILE *stream) {
  if (ftrylockfile(stream) != 0)
    return;
  std::fflush(stream);
  funlockfile(stream);
}

void doom_once(std::optional<std::string_view> report, std::string_view preface, int status) {
  static std::once_flag reported;
  std::call_once(reported, [&] {
    final_status = status;
    doomed = true;
    flush_if_free(stdout);
    std::ignore = write(STDERR_FILENO, preface.data(), preface.size());
    if (report)
      log_error(*report);
    // The process may end without its exit handlers.
    if (profile::Recorder *recorder = profile::Recorder::get())
      recorder->finish();
    std::atexit([] {
      if (!this_thread_exits)
        end_process();
    });
  });
  thread_local const ExitGate gate;
}

} // namespace

void report_fatal(std::string_view report, std::string_view preface) { doom_once(report, preface, 1); }

void report_device_exit(int status) { doom_once(std::nullopt, {}, status); }

int exit_status() { return final_status; }

bool has_fatal_error() { return doomed.load(std::memory_order_relaxed); }

void end_process() {
  if (this_thread_exits || !exit_is_claimed.exchange(true)) {
    this_thread_exits = true;
    mpi::abort_if_shared(final_status);
    // Not _exit: Fortran's units and the program's own files are flushed by exit handlers. From
    // inside a handler, glibc goes on with the remaining ones and uses the new status.
    std::exit(final_status);
  }
  // The exiting thread may need something that this one holds, such as the dynamic loader's lock.
  std::this_thread::sleep_for(std::chrono::seconds(20));
  _exit(final_status);
}

void die(std::string_view report) {
  report_fatal(report);
  end_process();
}

void abort_process() {
  mpi::abort_if_shared(final_status);
  flush_streams();
  std::abort();
}

void report_fallback(std::string_view headline, const Failure &failure, const DeviceInfo &device) {
  const std::string report = explain(headline, failure, device);
  remember_fallback(report);
  log(failure.verdict == Verdict::absent ? LogLevel::info : LogLevel::warn, report);
}

void remember_fallback(std::string_view report) {
  auto kept = std::make_unique<const std::string>(report);
  if (const std::string *none = nullptr; first_fallback.compare_exchange_strong(none, kept.get()))
    std::ignore = kept.release();
}

const char *fallback_reason() {
  const std::string *reason = first_fallback;
  return reason != nullptr ? reason->c_str() : nullptr;
}

} // namespace gangway
