/// Sees the constructs of which libgomp tells no plugin, at the three times when that is harmful:
///
/// - in an object's constructors and destructors, when its image is not registered;
/// - at exit, once libgomp has closed the devices;
/// - in a forked child, where a lock of libgomp's may be held for ever.
///
/// libgomp would use the host's stale data at the first two, and hang at the third. Only then are
/// the program's calls diverted through here. Thread-safe.
#pragma once

namespace gangway::gcc {

struct Devices;

/// Call when a plugin's devices have been counted.
void post_lookout(Devices &devices);
/// Call before a device is opened. libgomp has its exit handler by then, and ours must run first.
void watch_exit_and_forks();
/// Call first when libgomp closes a device. At exit the others follow, and however long that takes,
/// no other thread may count on any of them for its results.
void note_close();

/// The regions and updates of the object that holds the address.
void watch_object(const void *address);
void stop_watching_object(const void *address);

} // namespace gangway::gcc
