/// Chooses among an agent's memory pools.
#pragma once

#include "plugin/hsa/library.hpp"

namespace gangway::hsa {

struct GpuMemory {
  /// Coarse-grained if the GPU has such memory, which is the fast kind.
  hsa_amd_memory_pool_t pool{};
  std::size_t bytes = 0;
  /// The most LDS that a work-group can have.
  std::size_t group_bytes = 0;
};

Result<GpuMemory> find_gpu_memory(const Library &library, hsa_agent_t gpu);

/// The host's pool for kernel arguments. It is fine-grained, so it also serves for memory that the
/// host shares with a running kernel.
Result<hsa_amd_memory_pool_t> find_host_pool(const Library &library,
                                             const std::vector<hsa_agent_t> &processors);

} // namespace gangway::hsa
