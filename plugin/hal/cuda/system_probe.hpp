#pragma once

#include "plugin/os/system_probe.hpp"

namespace gangway::cuda {

/// A GPU is there if a display or 3D controller of NVIDIA's is on the bus, or its node exists.
/// Thread-safe.
SystemProbe probe_system();

/// The `MIG-` names that CUDA_VISIBLE_DEVICES starts with.
std::vector<std::string> listed_mig_instances();

} // namespace gangway::cuda
