#pragma once

#include "plugin/core/machine.hpp"

namespace gangway::hsa {

/// A GPU is there if the kernel lists one for computing, or an accelerator of AMD's is on the bus.
Machine inspect_machine();

/// Such as `gfx90a`; empty if the kernel lists no GPU.
std::string first_processor_in_machine();

} // namespace gangway::hsa
