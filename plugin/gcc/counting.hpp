#pragma once

#include "plugin/runtime/select_devices.hpp"
#include "plugin/gcc/libgomp/process.hpp"

namespace gangway::gcc {

/// The roll call for the objects that the process has loaded. Ends the process where the verdict is
/// fatal, so no lock may be held.
std::array<Count, 2> count_devices(const Process &process);

/// Says once why a program that is linked with `-static` gets no device, and ends it if the host is
/// forbidden. Such a program opens a plugin with a second C library, under which thread-local
/// variables crash. So this uses none, and no driver can be started.
void turn_away_static_program();

} // namespace gangway::gcc
