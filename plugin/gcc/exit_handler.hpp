/// The exit handler that runs just before libgomp's, and waits for the threads that are in a
/// construct. Thread-safe.
#pragma once

namespace gangway::gcc {

/// Registers the exit handler, unless that has been done. `follows_libgomps` says that libgomp has
/// only just registered its own. Otherwise a handler of the program's may run between the two and
/// wait for other threads, so none is shut out.
void watch_exit(bool follows_libgomps);

/// In a forked child: another thread was inside libgomp at the fork, so a lock may be held for
/// ever.
bool may_have_stuck_lock();

} // namespace gangway::gcc
