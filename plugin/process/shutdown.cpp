#include "plugin/process/shutdown.hpp"

#include "plugin/os/forks.hpp"
#include "plugin/os/log.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <thread>
#include <utility>

namespace gangway::shutdown {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// These bound waits for what may never end. docs/life-cycle.md says what follows each.
constexpr auto longest_kernel = 1s;
constexpr auto longest_stall = 3s;
constexpr auto longest_silence = 20s;

std::atomic<pid_t> exiting_thread{0};
std::atomic<clockid_t> its_clock;

std::chrono::nanoseconds time_used_by_exit() {
  timespec time{};
  clock_gettime(its_clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// True unless the kernel says that the exit waits for a file, a socket or a timer, or runs.
bool exit_waits_for_a_thread() {
  std::ifstream file(fmt::format("/proc/self/task/{}/syscall", exiting_thread.load()));
  std::string call;
  return !(file >> call) || call == std::to_string(SYS_futex);
}

std::string explain_hold(std::string_view headline) {
  return explain(headline,
                 Failure::found(Cause::exiting,
                                "another thread called `exit`, and the device was closed with "
                                "results that this thread needs",
                                "join the threads that use a device, and wait for their `nowait` "
                                "regions, before `exit` or the end of `main`"));
}

} // namespace

bool is_other_thread() { return has_begun() && !is_forked_child() && gettid() != exiting_thread; }

void prepare() {
  std::atexit([] {
    if (has_begun())
      phase = Phase::over;
  });
}

void begin(const std::function<bool()> &is_busy) {
  clockid_t clock{};
  pthread_getcpuclockid(pthread_self(), &clock);
  its_clock = clock;
  exiting_thread = gettid();
  phase = Phase::draining;
  for (const auto start = Clock::now(); is_busy() && Clock::now() - start < longest_kernel;)
    std::this_thread::sleep_for(500us);
  phase = Phase::sealed;
}

void await_outcome() {
  while (phase != Phase::over && is_other_thread())
    std::this_thread::sleep_for(1ms);
}

void hold(ExitMode mode) {
  static std::atomic<bool> has_warned{false};
  const auto start = Clock::now();
  auto last_progress = start;
  for (std::chrono::nanoseconds used{};; std::this_thread::sleep_for(100ms)) {
    if (const auto before = std::exchange(used, time_used_by_exit());
        used != before || !exit_waits_for_a_thread())
      last_progress = Clock::now();
    if (Clock::now() - last_progress > longest_stall)
      fatal_exit(mode, explain_hold(
                           "the exit can't finish: it waits for a thread whose device is closed"));
    // The exit may be slow, or may be polling for this thread.
    if (Clock::now() - start > longest_silence && !has_warned.exchange(true))
      log(LogLevel::warn, explain_hold("a thread is stopped until the process has ended"));
  }
}

} // namespace gangway::shutdown
