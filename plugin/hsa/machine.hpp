#pragma once

#include "plugin/core/machine.hpp"

namespace gangway::hsa {

/// A GPU is there if the kernel lists one for computing, or an accelerator of AMD's is on the bus.
Machine inspect_machine();

/// The GPUs that `hsa_init` would set up, in its order, each by its index for ROCR_VISIBLE_DEVICES.
std::vector<std::size_t> visible_gpus();

/// Such as `gfx90a`; empty if the kernel lists no GPU.
std::string first_processor_in_machine();

} // namespace gangway::hsa
