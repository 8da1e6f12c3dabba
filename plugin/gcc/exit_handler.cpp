
#include "plugin/gcc/devices.hpp"
#include "plugin/gcc/libgomp/presence.hpp"

namespace gangway::gcc {
namespace {

bool shuts_threads_out = false;
bool had_thread_inside = false;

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
    has_fatal_error() ? fatal_exit(ExitMode::without_handlers) : exit_without_handlers(status);
  }
  if (is_forked_child() || has_fatal_error())
    return;
  set_presence(Presence::absent);
  set_in_task(false);
  shutdown::begin([] {
    return has_thread_in_construct() || region_calls_due > 0 ||
           (threads_in_tasks != 0 && find_device(std::mem_fn(&GccDevice::holds_lasting_data)));
  });
  while (shuts_threads_out && has_other_thread_inside() && !has_fatal_error())
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  if (!shuts_threads_out)
    shutdown::phase = shutdown::Phase::over;
} catch (const std::bad_alloc &) {
  fatal_exit(ExitMode::with_handlers, out_of_host_memory);
}

} // namespace

void watch_exit(bool follows_libgomps) {
  static std::once_flag registered;
  std::call_once(registered, [&] {
    shuts_threads_out = follows_libgomps;
    on_exit(at_exit, nullptr);
    pthread_atfork(nullptr, nullptr, [] {
      had_thread_inside = has_other_thread_inside() &&
                          find_device(std::mem_fn(&GccDevice::is_inherited)) != nullptr;
    });
  });
}

bool may_have_stuck_lock() { return had_thread_inside; }

} // namespace gangway::gcc
