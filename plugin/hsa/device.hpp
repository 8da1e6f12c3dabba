#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/hsa/library.hpp"

namespace gangway::hsa {

/// Call it when the runtime has started. In a child that is forked later, no device can be opened
/// or used: the runtime would not notice, and would hang.
void refuse_forked_children();

/// `processors` are the host's agents. The library must outlive the device.
Result<std::unique_ptr<Backend>> open_device(const Library &library, hsa_agent_t gpu,
                                             const std::vector<hsa_agent_t> &processors);

} // namespace gangway::hsa
