#include "plugin/hal/hsa/pools.hpp"

#include <optional>

namespace gangway::hsa {
namespace {

struct PoolInfo {
  hsa_amd_memory_pool_t pool{};
  hsa_amd_segment_t segment{};
  std::size_t bytes = 0;
  /// The global flags; 0 unless it is a global pool that can allocate.
  std::uint32_t flags = 0;
};

Result<std::vector<PoolInfo>> pools_of(const Library &library, hsa_agent_t agent) {
  const auto &get_info = library.hsa_amd_memory_pool_get_info;
  std::vector<PoolInfo> pools;
  for (const hsa_amd_memory_pool_t pool : GANGWAY_TRY(
           list<hsa_amd_memory_pool_t>(library.hsa_amd_agent_iterate_memory_pools, agent))) {
    PoolInfo &info = pools.emplace_back(pool);
    GANGWAY_TRY(get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &info.segment));
    GANGWAY_TRY(get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &info.bytes));
    if (info.segment == HSA_AMD_SEGMENT_GLOBAL &&
        GANGWAY_TRY(ask<bool>(get_info, pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED)))
      GANGWAY_TRY(get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &info.flags));
  }
  return pools;
}

std::unexpected<Failure> no_pool(std::string what) {
  return std::unexpected(Failure::found(Cause::broken_installation, std::move(what),
                                        "compare with `rocminfo`, and update ROCm and amdgpu"));
}

} // namespace

Result<GpuMemory> find_gpu_memory(const Library &library, hsa_agent_t gpu) {
  GpuMemory memory;
  bool is_coarse = false;
  for (const PoolInfo &info : GANGWAY_TRY(pools_of(library, gpu))) {
    if (info.segment == HSA_AMD_SEGMENT_GROUP)
      memory.group_bytes = info.bytes;
    if (info.flags != 0 && !is_coarse) {
      is_coarse = (info.flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED) != 0;
      memory.pool = info.pool;
      memory.bytes = info.bytes;
    }
  }
  if (memory.bytes == 0)
    return no_pool("the GPU has no memory pool that can allocate");
  return memory;
}

Result<HostPools> find_host_pools(const Library &library, hsa_agent_t gpu,
                                  std::vector<hsa_agent_t> processors) {
  if (processors.size() > 1) {
    Result<hsa_agent_t> nearest = ask<hsa_agent_t>(
        library.hsa_agent_get_info, gpu, static_cast<hsa_agent_info_t>(agent_info_nearest_cpu));
    if (nearest)
      processors.insert(processors.begin(), *nearest);
    // Before ROCm 6.0 the runtime does not know the attribute.
    else if (nearest.error().code != HSA_STATUS_ERROR_INVALID_ARGUMENT)
      return std::unexpected(std::move(nearest.error()));
  }
  for (const hsa_agent_t processor : processors) {
    std::optional<hsa_amd_memory_pool_t> for_arguments;
    std::optional<hsa_amd_memory_pool_t> for_data;
    for (const PoolInfo &info : GANGWAY_TRY(pools_of(library, processor))) {
      // A NUMA node may have cores but no memory.
      if (info.bytes == 0)
        continue;
      if ((info.flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT) != 0)
        for_arguments = for_arguments.value_or(info.pool);
      else if ((info.flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED) != 0)
        for_data = for_data.value_or(info.pool);
    }
    if (for_arguments)
      return HostPools{processor, *for_arguments, for_data.value_or(*for_arguments)};
  }
  return no_pool("the host has no memory pool for kernel arguments");
}

} // namespace gangway::hsa
