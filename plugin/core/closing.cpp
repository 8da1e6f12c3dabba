#include "plugin/core/closing.hpp"

#include "plugin/core/forks.hpp"
#include "plugin/core/report.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>
#include <utility>

namespace gangway::closing {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto longest_drain = 1s;
constexpr auto longest_last_look = 100ms;
constexpr auto shortest_seal = 500ms;
constexpr auto longest_stall = 3s;
constexpr auto longest_silence = 20s;

std::atomic<pid_t> exiting_thread{0};
std::atomic<clockid_t> its_clock;
std::atomic<void (*)()> begin_again{nullptr};

std::chrono::nanoseconds time_used_by_exit() {
  timespec time{};
  clock_gettime(its_clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// As opposed to a file, a socket or a timer. Where the kernel does not say, it is assumed.
bool exit_waits_for_a_thread() {
  std::ifstream file(fmt::format("/proc/self/task/{}/syscall", exiting_thread.load()));
  std::string call;
  return !(file >> call) || call == std::to_string(SYS_futex);
}

/// Tells when each other thread has slept, or has run for a while. One that had just begun a
/// construct has then reached its device, before which there is no sign of it.
class Turns {
public:
  bool are_owed() {
    bool is_owed = false;
    std::error_code unreadable;
    for (std::filesystem::directory_iterator task("/proc/self/task", unreadable), end; task != end;
         task.increment(unreadable))
      is_owed |= task->path().filename() != own_name_ && is_owed_to(task->path());
    return is_owed;
  }

private:
  bool is_owed_to(const std::filesystem::path &task) {
    constexpr std::uint64_t turn_nanoseconds = 200'000;
    std::string status;
    std::getline(std::ifstream(task / "stat"), status);
    // The state follows the thread's name, which is in brackets.
    const std::size_t end_of_name = status.rfind(')');
    std::uint64_t time = 0;
    return end_of_name != std::string::npos && status.substr(end_of_name).starts_with(") R") &&
           std::ifstream(task / "schedstat") >> time &&
           time - first_seen_.try_emplace(task, time).first->second < turn_nanoseconds;
  }

  const std::string own_name_ = std::to_string(gettid());
  /// The processor time of each thread when it was first found ready to run.
  std::map<std::filesystem::path, std::uint64_t> first_seen_;
};

void await_quiet(const std::function<bool()> &is_busy, Clock::duration limit) {
  Turns turns;
  // A thread that leaves its device may wake one that has waited for the runtime's lock.
  for (const auto start = Clock::now();
       (is_busy() || turns.are_owed() || is_busy()) && Clock::now() - start < limit;)
    std::this_thread::sleep_for(500us);
}

/// A handler that is registered during the exit runs next.
void lift_seal() {
  Phase sealed = Phase::sealed;
  if (phase.compare_exchange_strong(sealed, Phase::over) && begin_again != nullptr)
    std::atexit(begin_again);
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

bool is_bystander() { return has_begun() && !is_forked_child() && gettid() != exiting_thread; }

void prepare() {
  std::atexit([] {
    if (has_begun())
      phase = Phase::over;
  });
}

void begin(const std::function<bool()> &is_busy, void (*again)()) {
  begin_again = again;
  clockid_t clock{};
  pthread_getcpuclockid(pthread_self(), &clock);
  its_clock = clock;
  exiting_thread = gettid();
  phase = Phase::draining;
  await_quiet(is_busy, longest_drain);
  phase = Phase::sealed;
  // A region that was about to begin, or was ending just then, may have seen no seal.
  await_quiet(is_busy, longest_last_look);
}

void await_outcome() {
  if (!is_bystander())
    return;
  while (phase == Phase::draining)
    std::this_thread::sleep_for(1ms);
  // A handler of the program's may come before the devices are closed, and wait for this thread.
  for (const auto start = Clock::now(); phase != Phase::over; std::this_thread::sleep_for(1ms))
    if (const auto waited = Clock::now() - start;
        waited > longest_stall || (waited > shortest_seal && exit_waits_for_a_thread()))
      lift_seal();
}

void await_outcome_if_sealed() {
  if (phase == Phase::sealed)
    await_outcome();
}

void hold(void (*end)(std::string_view report)) {
  static std::atomic<bool> has_warned{false};
  const auto start = Clock::now();
  auto last_progress = start;
  for (std::chrono::nanoseconds used{};; std::this_thread::sleep_for(100ms)) {
    if (const auto before = std::exchange(used, time_used_by_exit());
        used != before || !exit_waits_for_a_thread())
      last_progress = Clock::now();
    if (Clock::now() - last_progress > longest_stall)
      end(explain_hold("the exit can't finish: it waits for a thread whose device is closed"));
    // The exit may be slow, or may be polling for this thread.
    if (Clock::now() - start > longest_silence && !has_warned.exchange(true))
      log(LogLevel::warn, explain_hold("a thread is stopped until the process has ended"));
  }
}

} // namespace gangway::closing
