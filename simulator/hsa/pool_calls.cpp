// Memory pools and regions: what they are, allocation, and who may touch what comes from them.
#include "simulator/hsa/call.hpp"

namespace gangway::simulator::hsa {
namespace {

Pool &region_at(Call &call, hsa_region_t region) {
  return call.driver.pools.at(region.handle, HSA_STATUS_ERROR_INVALID_REGION);
}

bool can_allocate(const Pool &pool) { return pool.segment == HSA_AMD_SEGMENT_GLOBAL; }

std::uint64_t largest_block(const Pool &pool) { return can_allocate(pool) ? pool.size : 0; }

/// The attributes that pools and regions share, under the same numbers.
void describe(const Pool &pool, int attribute, Answer answer) {
  switch (attribute) {
  case HSA_REGION_INFO_SEGMENT: return answer.put<int>(pool.segment);
  case HSA_REGION_INFO_GLOBAL_FLAGS: return answer.put<std::uint32_t>(pool.flags);
  case HSA_REGION_INFO_SIZE: return answer.put<std::size_t>(pool.size);
  case HSA_REGION_INFO_RUNTIME_ALLOC_ALLOWED: return answer.put<bool>(can_allocate(pool));
  // Blocks end where they were asked to, so that an overrun shows.
  case HSA_REGION_INFO_RUNTIME_ALLOC_GRANULE:
    return answer.put<std::size_t>(can_allocate(pool) ? 1 : 0);
  case HSA_REGION_INFO_RUNTIME_ALLOC_ALIGNMENT:
    return answer.put<std::size_t>(can_allocate(pool) ? 256 : 0);
  default: throw Refusal{HSA_STATUS_ERROR_INVALID_ARGUMENT};
  }
}

/// Gives the access rights of a machine whose CPU has no window on the GPUs' memory.
hsa_amd_memory_pool_access_t access_to(const Driver &driver, const Agent &owner,
                                       const Agent &agent) {
  if (&owner == &agent || (!owner.is_gpu() && !agent.is_gpu()))
    return HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT;
  return agent.is_gpu() && (!owner.is_gpu() || driver.settings.peer_access)
             ? HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT
             : HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

void *allocate(Driver &driver, const Pool &pool, std::size_t bytes,
               std::vector<Agent *> allowed_gpus) {
  require(bytes != 0);
  require(bytes <= largest_block(pool), HSA_STATUS_ERROR_INVALID_ALLOCATION);
  driver.require_room(*pool.owner, bytes);
  const std::optional<Range> range = driver.memory.allocate(
      pool.owner->is_gpu() ? MemoryKind::device : MemoryKind::pinned, pool.owner, bytes);
  if (!range)
    throw Refusal{HSA_STATUS_ERROR_OUT_OF_RESOURCES};
  driver.add_block({*range, Block::Origin::pool, pool.owner, pool.flags, std::move(allowed_gpus)});
  return reinterpret_cast<void *>(range->start);
}

Block &allocation_at(Driver &driver, const void *start, int refusal) {
  const auto found = driver.blocks.find(address_of(start));
  require(found != driver.blocks.end() && found->second.origin == Block::Origin::pool, refusal);
  return found->second;
}

/// Frees a block without waiting for queued work.
hsa_status_t serve_free(Entry entry, void *start) {
  return serve(entry, [&](Call &call) {
    if (start != nullptr)
      call.driver.remove_block(
          allocation_at(call.driver, start, HSA_STATUS_ERROR_INVALID_ALLOCATION).range.start);
  });
}

} // namespace

extern "C" {

hsa_status_t hsa_agent_iterate_regions(hsa_agent_t agent,
                                       hsa_status_t (*callback)(hsa_region_t, void *), void *data) {
  return serve(Entry::hsa_agent_iterate_regions, [&](Call &call) {
    require(callback != nullptr);
    const Driver &driver = call.driver;
    const Agent &asking = call.agent(agent);
    // ROCr shows only the first GPU its own memory in this way.
    std::vector<std::uint64_t> handles = driver.cpu->pools;
    if (asking.is_gpu() && &asking == driver.gpus.front())
      handles.insert(handles.begin(), asking.pools.begin(), asking.pools.end());
    call.visit(handles, [&](std::uint64_t handle) { return callback({handle}, data); });
  });
}

hsa_status_t hsa_region_get_info(hsa_region_t region, hsa_region_info_t attribute, void *value) {
  return serve(Entry::hsa_region_get_info, [&](Call &call) {
    const Pool &pool = region_at(call, region);
    const Answer answer(value);
    switch (static_cast<int>(attribute)) {
    case HSA_REGION_INFO_ALLOC_MAX_SIZE: return answer.put<std::size_t>(largest_block(pool));
    case HSA_AMD_REGION_INFO_HOST_ACCESSIBLE: return answer.put<bool>(!pool.owner->is_gpu());
    default: return describe(pool, attribute, answer);
    }
  });
}

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*callback)(hsa_amd_memory_pool_t, void *), void *data) {
  return serve(Entry::hsa_amd_agent_iterate_memory_pools, [&](Call &call) {
    require(callback != nullptr);
    call.visit(call.agent(agent).pools,
               [&](std::uint64_t handle) { return callback({handle}, data); });
  });
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t memory_pool,
                                          hsa_amd_memory_pool_info_t attribute, void *value) {
  return serve(Entry::hsa_amd_memory_pool_get_info, [&](Call &call) {
    const Pool &pool = call.driver.pools.at(memory_pool.handle);
    const Answer answer(value);
    switch (static_cast<int>(attribute)) {
    case HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE:
      return answer.put<std::size_t>(largest_block(pool));
    case HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL: return answer.put<bool>(!pool.owner->is_gpu());
    case pool_info_location:
      require(can_allocate(pool));
      return answer.put<int>(pool.owner->is_gpu() ? 1 : 0);
    default: return describe(pool, attribute, answer);
    }
  });
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent,
                                                hsa_amd_memory_pool_t memory_pool,
                                                hsa_amd_agent_memory_pool_info_t attribute,
                                                void *value) {
  return serve(Entry::hsa_amd_agent_memory_pool_get_info, [&](Call &call) {
    const Answer answer(value);
    const Agent &asking = call.agent(agent);
    const Pool &pool = call.driver.pools.at(memory_pool.handle);
    const auto access = can_allocate(pool) || pool.owner == &asking
                            ? access_to(call.driver, *pool.owner, asking)
                            : HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
    const bool linked = access == HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT;
    switch (attribute) {
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS: return answer.put<int>(access);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS:
      return answer.put<std::uint32_t>(linked ? 1 : 0);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO:
      if (linked)
        answer.put<hsa_amd_memory_pool_link_info_t>({.atomic_support_32bit = true,
                                                     .atomic_support_64bit = true,
                                                     .link_type = HSA_AMD_LINK_INFO_TYPE_PCIE});
      return;
    default: throw Refusal{HSA_STATUS_ERROR_INVALID_ARGUMENT};
    }
  });
}

hsa_status_t hsa_memory_allocate(hsa_region_t region, std::size_t size, void **ptr) {
  return serve(Entry::hsa_memory_allocate, [&](Call &call) {
    void *&result = out(ptr);
    const Pool &pool = region_at(call, region);
    // Host memory from a region, unlike that from a pool, is open to every GPU.
    result = allocate(call.driver, pool, size,
                      pool.owner->is_gpu() ? std::vector<Agent *>() : call.driver.gpus);
  });
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t memory_pool, std::size_t size,
                                          std::uint32_t flags, void **ptr) {
  return serve(Entry::hsa_amd_memory_pool_allocate, [&](Call &call) {
    void *&result = out(ptr);
    require(flags == 0);
    result = allocate(call.driver, call.driver.pools.at(memory_pool.handle), size, {});
  });
}

hsa_status_t hsa_memory_free(void *ptr) { return serve_free(Entry::hsa_memory_free, ptr); }

hsa_status_t hsa_amd_memory_pool_free(void *ptr) {
  return serve_free(Entry::hsa_amd_memory_pool_free, ptr);
}

/// As in ROCr, it checks its arguments and gives no rights.
hsa_status_t hsa_memory_assign_agent(void *ptr, hsa_agent_t agent, hsa_access_permission_t access) {
  return serve(Entry::hsa_memory_assign_agent, [&](Call &call) {
    require(ptr != nullptr && access >= HSA_ACCESS_PERMISSION_RO &&
            access <= HSA_ACCESS_PERMISSION_RW);
    call.agent(agent);
  });
}

hsa_status_t hsa_amd_agents_allow_access(std::uint32_t num_agents, const hsa_agent_t *agents,
                                         const std::uint32_t *flags, const void *ptr) {
  return serve(Entry::hsa_amd_agents_allow_access, [&](Call &call) {
    require(num_agents != 0 && agents != nullptr && flags == nullptr && ptr != nullptr);
    Block &block = allocation_at(call.driver, ptr, HSA_STATUS_ERROR);
    std::vector<Agent *> allowed_gpus;
    for (const hsa_agent_t handle : std::span(agents, num_agents)) {
      Agent &agent = call.agent(handle);
      require(access_to(call.driver, *block.owner, agent) !=
              HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED);
      if (&agent != block.owner)
        allowed_gpus.push_back(&agent);
    }
    block.allowed_gpus = std::move(allowed_gpus);
  });
}

} // extern "C"
} // namespace gangway::simulator::hsa
