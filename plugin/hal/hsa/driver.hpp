#pragma once

#include "plugin/hal/backend.hpp"

namespace gangway::hsa {

/// ROCm's runtime. It must outlive the devices that it opens.
std::unique_ptr<Driver> make_driver();

/// Loads the runtime's library, if there is one, and does not start it. At exit its static objects
/// then outlive all that the program makes later.
void load_runtime();

} // namespace gangway::hsa
