/// Threads of Gangway's own, and what is known of the calling one. Thread-safe.
#pragma once

namespace gangway {

/// Starts a detached thread that takes none of the program's signals. False if it can't.
bool start_own_thread(const char *name, void *(*function)(void *), void *argument);
/// Starts one for the program's own code, with the caller's signal mask and size of stack.
bool start_twin_thread(const char *name, void *(*function)(void *), void *argument);

bool is_on_own_stack(const void *address);

} // namespace gangway
