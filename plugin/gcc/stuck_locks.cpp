#include "plugin/gcc/stuck_locks.hpp"

#include "plugin/core/ending.hpp"
#include "plugin/core/report.hpp"
#include "plugin/core/threads.hpp"
#include "plugin/gcc/bystanders.hpp"

#include <chrono>
#include <thread>

namespace gangway::gcc {
namespace {

/// A thread that takes the lock through a question of no consequence. It may never end.
struct Probe {
  int (*is_present)(const void *, int);
  int device;
  std::atomic<bool> has_started{false};
  std::atomic<bool> has_ended{false};

  static void *run(void *self) {
    auto &probe = *static_cast<Probe *>(self);
    probe.has_started = true;
    probe.is_present(&probe, probe.device);
    probe.has_ended = true;
    return nullptr;
  }
};

/// One bit for each of the first devices.
std::atomic<std::uint64_t> found_free;
std::atomic<bool> found_stuck;

} // namespace

bool is_lock_stuck(const Libgomp &libgomp, int device) {
  using namespace std::chrono_literals;
  const std::uint64_t bit = device < 64 ? std::uint64_t{1} << device : 0;
  if (found_stuck || (found_free & bit) != 0)
    return found_stuck;
  const auto ask =
      reinterpret_cast<int (*)(const void *, int)>(libgomp.entry(Libgomp::Entry::is_present));
  auto probe = std::make_unique<Probe>(ask, device);
  if (ask == nullptr || !start_own_thread("gangway-probe", Probe::run, probe.get()))
    return false;
  for (int waits = 0; waits < 2500 && !probe->has_ended; waits += probe->has_started ? 1 : 0)
    std::this_thread::sleep_for(150us);
  if (probe->has_ended) {
    found_free |= bit;
    return false;
  }
  std::ignore = probe.release();
  return found_stuck = true;
}

void abandon_exit(int status) {
  if (!is_doomed())
    log(LogLevel::warn,
        explain("a forked child ends without its older exit handlers",
                Failure::found(Cause::other,
                               "another thread held a lock of libgomp's at the fork, and libgomp's "
                               "exit handler would wait for it for ever",
                               "end the child with `_exit`, or fork before other threads use a "
                               "device")));
  end_now(status);
}

} // namespace gangway::gcc
