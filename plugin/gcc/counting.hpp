#pragma once

#include "plugin/gcc/libgomp/process.hpp"
#include "plugin/runtime/select_devices.hpp"

namespace gangway::gcc {

/// Selects the devices for the objects that the process has loaded. Ends the process where the
/// verdict is fatal, so no lock may be held. Called once.
std::array<Count, 2> count_devices(const Process &process);

/// Says once why a program that is linked with `-static` gets no device, and ends it if the host is
/// forbidden. No driver can be started there, and no thread-local variable be used.
void turn_away_static_program();

} // namespace gangway::gcc
