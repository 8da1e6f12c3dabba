/// Keeps `exit` from closing the devices under another thread's construct. Once libgomp has closed
/// a device it runs regions on the host and skips copies, without a word. So the exit waits for the
/// threads that are inside libgomp, and lets none in until the devices are closed. Thread-safe.
#pragma once

#include <atomic>

namespace gangway::gcc {

enum class Presence {
  /// Outside a construct, or in one that the host runs.
  absent,
  /// Waiting for a kernel or for tasks, which may never end. It holds no lock of libgomp's.
  waiting,
  inside,
};

/// The calling thread's, which its current construct holds.
Presence presence();
/// Waits if the exit has shut this thread out. Does nothing outside a construct.
void set_presence(Presence next);

/// Counts a deferred region's thread from `can_run`, where it waits for a sealed exit, to its next
/// call of the plugin. That comes under libgomp's lock, or never if it has nothing to give back.
void set_in_task(bool next);
inline std::atomic<int> threads_in_tasks;
/// A region brings two calls: `can_run`, and then `run` or, if it is deferred, `can_run` again.
inline std::atomic<int> region_calls_due;

/// Sets the thread's presence for as long as it lives.
class PresenceScope {
public:
  explicit PresenceScope(Presence next) { set_presence(next); }
  PresenceScope(const PresenceScope &) = delete;
  PresenceScope &operator=(const PresenceScope &) = delete;
  ~PresenceScope() { set_presence(before_); }

  static PresenceScope for_kernel() {
    return PresenceScope(presence() == Presence::absent ? Presence::absent : Presence::waiting);
  }

private:
  const Presence before_ = presence();
};

/// Whether any thread is waiting or inside.
bool has_thread_in_construct();
bool has_other_thread_inside();

} // namespace gangway::gcc
