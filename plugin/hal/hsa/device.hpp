#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/hal/hsa/peer_access.hpp"
#include "plugin/hal/hsa/pinned_memory.hpp"

#include <chrono>

namespace gangway::hsa {

struct OpenOptions {
  StockRuntime stock = StockRuntime::libgomp;
  unsigned most_hardware_queues = 1;
  /// How long a wait spins before it sleeps.
  std::chrono::microseconds spin_time{};
};

/// `processors` are the host's agents. The other references must outlive the device.
Result<std::unique_ptr<Backend>> open_device(const Library &library, PinnedMemory &pinned,
                                             PeerAccess &peers, hsa_agent_t gpu,
                                             const std::vector<hsa_agent_t> &processors,
                                             OpenOptions options);

} // namespace gangway::hsa
