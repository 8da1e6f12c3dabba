/// The part of `exit` in which the devices are closed, and what becomes of threads that are still
/// using them. Their regions get a moment to end, their next constructs wait until the devices are
/// closed, and one that can then have no right result never returns. Thread-safe.
#pragma once

#include "plugin/process/fatal.hpp"
#include <atomic>
#include <functional>

namespace gangway::shutdown {

enum class Phase {
  not_begun,
  /// Regions that have begun may end.
  draining,
  /// No other thread may rely on a device.
  sealed,
  /// Each device is closed, or stays open.
  over,
};
inline std::atomic<Phase> phase{Phase::not_begun};

inline bool has_begun() { return phase != Phase::not_begun; }
/// Whether the shutdown has begun, and on another thread than this.
bool is_other_thread();

/// Call it before starting the drivers. Its exit handler then runs after theirs and libgomp's.
void prepare();
/// For the exit handler that runs just before those. It returns once `is_busy` is false, or after
/// 1 s, since a kernel may never end.
void begin(const std::function<bool()> &is_busy);

/// Keeps another thread than the exiting one from a construct until the devices' fate is known.
void await_outcome();
/// Stops such a thread for good. If the exit then waits for something, which may be this thread,
/// the process is ended in that mode.
[[noreturn]] void hold(ExitMode mode);

} // namespace gangway::shutdown
