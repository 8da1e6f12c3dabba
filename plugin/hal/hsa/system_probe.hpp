#pragma once

#include "plugin/os/system_probe.hpp"

namespace gangway::hsa {

/// A GPU is there if the kernel lists one for computing, or an accelerator of AMD's is on the bus.
/// Thread-safe.
SystemProbe probe_system();

/// The GPUs that `hsa_init` would set up, in its order, each by its index for ROCR_VISIBLE_DEVICES.
std::vector<std::size_t> visible_gpus();

/// An AMD card on the bus that the kernel does not offer for computing, where it offers none.
std::optional<SystemProbe::Finding> find_unsupported_card();

/// What the runtime will take the first visible GPU for, such as `gfx90a`. A discrete card comes
/// before a processor's built-in GPU. Empty if there is none.
std::string default_processor();

} // namespace gangway::hsa
