#pragma once

#include "plugin/core/roll_call.hpp"
#include "plugin/gcc/process.hpp"

namespace gangway::gcc {

/// The roll call for the objects that the process has loaded. Ends the process where the verdict is
/// fatal, so no lock may be held.
std::array<Count, 2> count_devices(const Process &process);

} // namespace gangway::gcc
