/// Chooses among an agent's memory pools. Thread-safe.
#pragma once

#include "plugin/hal/hsa/library.hpp"

namespace gangway::hsa {

struct GpuMemory {
  /// Coarse-grained if the GPU has such memory, which is the fast kind.
  hsa_amd_memory_pool_t pool{};
  std::size_t bytes = 0;
  /// The most LDS that a work-group can have.
  std::size_t group_bytes = 0;
};

Result<GpuMemory> find_gpu_memory(const Library &library, hsa_agent_t gpu);

/// Two pools of one NUMA node. Both are fine-grained, so the host can share their memory with a
/// running kernel.
struct HostPools {
  hsa_agent_t processor{};
  /// No GPU caches this one.
  hsa_amd_memory_pool_t for_arguments{};
  hsa_amd_memory_pool_t for_data{};
};

/// Chooses the node that is nearest to the GPU, if the runtime knows it and it has memory.
Result<HostPools> find_host_pools(const Library &library, hsa_agent_t gpu,
                                  std::vector<hsa_agent_t> processors);

} // namespace gangway::hsa
