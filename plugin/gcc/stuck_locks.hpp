/// libgomp has no handler for `fork`. If another thread held a device's lock at that moment, the
/// child's copy is held for ever.
#pragma once

#include "plugin/gcc/libgomp.hpp"

namespace gangway::gcc {

/// For a forked child, and a device that its parent had begun to open. The first answer for a lock
/// that is stuck takes half a second.
bool is_lock_stuck(const Libgomp &libgomp, int device);

/// Ends such a child from an exit handler, with a warning, and without the remaining handlers.
[[noreturn]] void abandon_exit(int status);

} // namespace gangway::gcc
