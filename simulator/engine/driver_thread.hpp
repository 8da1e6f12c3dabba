#pragma once

#include <functional>

namespace gangway::simulator {

/// Starts a thread that lasts as long as the process. It takes none of the program's signals, and
/// has the default floating-point environment. Throws std::system_error.
void start_driver_thread(std::function<void()> body);

} // namespace gangway::simulator
