/// Keeps `exit` from closing the devices under another thread's construct. Once libgomp has closed
/// a device it runs regions on the host and skips copies, without a word. So the exit waits for the
/// threads that are inside libgomp, and lets none in until the devices are closed. Thread-safe.
#pragma once

namespace gangway::gcc {

enum class Presence {
  /// Outside a construct, or in one that the host runs.
  absent,
  /// Waiting for a kernel or for tasks, which may never end. It holds no lock of libgomp's.
  waiting,
  inside,
};

Presence presence();
/// It waits if the exit has shut this thread out.
void set_presence(Presence next);

/// Sets the thread's presence for as long as it lives.
class Stay {
public:
  explicit Stay(Presence next) { set_presence(next); }
  Stay(const Stay &) = delete;
  Stay &operator=(const Stay &) = delete;
  ~Stay() { set_presence(before_); }

  static Stay for_kernel() {
    return Stay(presence() == Presence::absent ? Presence::absent : Presence::waiting);
  }

private:
  const Presence before_ = presence();
};

/// Registers the exit handler, unless that has been done. `follows_libgomps` says that libgomp has
/// only just registered its own. Otherwise a handler of the program's may run between the two and
/// wait for other threads, so none is shut out.
void watch_exit(bool follows_libgomps);

/// In a forked child: another thread was inside libgomp at the fork, so a lock may be held for
/// ever.
bool may_have_stuck_lock();

} // namespace gangway::gcc
