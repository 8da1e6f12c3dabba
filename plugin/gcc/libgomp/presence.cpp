#include "plugin/gcc/libgomp/presence.hpp"

#include "plugin/os/log.hpp"
#include "plugin/gcc/devices.hpp"

#include <cstdlib>
#include <thread>
#include <utility>

namespace gangway::gcc {
namespace {

/// The threads that are inside, times 2^32, plus those that are waiting.
std::atomic<std::uint64_t> threads;
thread_local constinit Presence own = Presence::absent;
bool shuts_threads_out = false;
bool had_thread_inside = false;

constexpr std::uint64_t weight(Presence of) {
  return of == Presence::inside ? std::uint64_t{1} << 32 : of == Presence::waiting ? 1 : 0;
}

bool has_thread_inside() { return threads - weight(own) >= weight(Presence::inside); }

void at_exit(int status, void *) noexcept try {
  if (had_thread_inside) {
    if (!has_fatal_error())
      log(LogLevel::warn,
          explain("a forked child ends without its older exit handlers",
                  Failure::found(Cause::other,
                                 "another thread was in a device construct at the fork, and "
                                 "libgomp's exit handler would wait for its lock for ever",
                                 "end the child with `_exit`, or fork before other threads use a "
                                 "device")));
    end_now(status);
  }
  if (is_forked_child() || has_fatal_error())
    return;
  set_presence(Presence::absent);
  shutdown::begin([] { return threads != 0; });
  while (shuts_threads_out && has_thread_inside() && !has_fatal_error())
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  if (!shuts_threads_out)
    shutdown::phase = shutdown::Phase::over;
} catch (const std::bad_alloc &) {
  die(out_of_host_memory);
}

} // namespace

Presence presence() { return own; }

void set_presence(Presence next) {
  const Presence last = std::exchange(own, next);
  if (next == last)
    return;
  // The exit sets the phase and then reads the count, so one of the two sees the other.
  threads += weight(next) - weight(last);
  const auto is_shut_out = [&](shutdown::Phase now) {
    return now == shutdown::Phase::sealed
               ? weight(next) > weight(last)
               : now == shutdown::Phase::draining && last == Presence::absent;
  };
  while (is_shut_out(shutdown::phase) && shutdown::is_bystander()) {
    threads -= weight(next);
    shutdown::await_outcome();
    threads += weight(next);
  }
}

void watch_exit(bool follows_libgomps) {
  static std::once_flag registered;
  std::call_once(registered, [&] {
    shuts_threads_out = follows_libgomps;
    on_exit(at_exit, nullptr);
    pthread_atfork(nullptr, nullptr, [] {
      had_thread_inside =
          has_thread_inside() && find_slot(std::mem_fn(&Slot::is_inherited)) != nullptr;
    });
  });
}

bool may_have_stuck_lock() { return had_thread_inside; }

} // namespace gangway::gcc
