#pragma once

#include "plugin/core/machine.hpp"

namespace gangway::cuda {

/// A GPU is there if a display or 3D controller of NVIDIA's is on the bus, or its node exists.
Machine inspect_machine();

} // namespace gangway::cuda
