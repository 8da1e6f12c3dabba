#include "plugin/gcc/libgomp/presence.hpp"
#include "plugin/gcc/libgomp/construct.hpp"
#include "plugin/process/shutdown.hpp"

#include <utility>

namespace gangway::gcc {
namespace {

/// The threads that are inside, times 2^32, plus those that are waiting.
std::atomic<std::uint64_t> threads;

constexpr std::uint64_t weight(Presence of) {
  return of == Presence::inside ? std::uint64_t{1} << 32 : of == Presence::waiting ? 1 : 0;
}

} // namespace

Presence presence() {
  const Construct *const construct = Construct::current();
  return construct != nullptr ? construct->presence : Presence::absent;
}

void set_presence(Presence next) {
  Construct *const construct = Construct::current();
  const Presence last = construct != nullptr ? std::exchange(construct->presence, next) : next;
  if (next == last)
    return;
  // The exit sets the phase and then reads the count, so one of the two sees the other.
  threads += weight(next) - weight(last);
  const auto is_shut_out = [&](shutdown::Phase now) {
    return now == shutdown::Phase::sealed
               ? weight(next) > weight(last)
               : now == shutdown::Phase::draining && last == Presence::absent;
  };
  while (is_shut_out(shutdown::phase) && shutdown::is_other_thread()) {
    threads -= weight(next);
    shutdown::await_outcome();
    threads += weight(next);
  }
}

void set_in_task(bool next) {
  thread_local constinit bool is_in_task = false;
  if (std::exchange(is_in_task, next) != next)
    threads_in_tasks += next ? 1 : -1;
  if (next && shutdown::phase == shutdown::Phase::sealed)
    shutdown::await_outcome();
}

bool has_thread_in_construct() { return threads != 0; }

bool has_other_thread_inside() { return threads - weight(presence()) >= weight(Presence::inside); }

} // namespace gangway::gcc
