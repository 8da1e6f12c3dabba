#pragma once

#include "plugin/core/machine.hpp"

namespace gangway::cuda {

/// A GPU is there if a display or 3D controller of NVIDIA's is on the bus, or its node exists.
Machine inspect_machine();

/// The `MIG-` names that CUDA_VISIBLE_DEVICES starts with.
std::vector<std::string> listed_mig_instances();

} // namespace gangway::cuda
