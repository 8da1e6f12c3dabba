// The program's own memory, made known to GPUs, and what an address is.
#include "simulator/hsa/call.hpp"

#include <algorithm>
#include <thread>

namespace gangway::simulator::hsa {
namespace {

constexpr std::uint32_t coarse_grained = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
constexpr std::uint32_t fine_grained = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;

/// A block from a pool or an executable, or a lock by either of its addresses.
const Block *known_block(Driver &driver, std::uint64_t address) {
  const Block *block = driver.block_at(address);
  if (block != nullptr && block->origin != Block::Origin::shared_virtual)
    return block;
  for (const auto &[host, locks] : driver.locks)
    for (const std::uint64_t alias : locks.aliases)
      if (address - host < driver.blocks.at(alias).range.size)
        return &driver.blocks.at(alias);
  return nullptr;
}

void list_gpus(const Block &block, void *(*allocate)(std::size_t), std::uint32_t &count,
               hsa_agent_t *&list) {
  std::vector<Agent *> gpus = block.allowed_gpus;
  if (block.owner->is_gpu())
    gpus.insert(gpus.begin(), block.owner);
  list = static_cast<hsa_agent_t *>(allocate(gpus.size() * sizeof(hsa_agent_t)));
  require(list != nullptr || gpus.empty(), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  count = gpus.size();
  std::ranges::transform(gpus, list, [](const Agent *gpu) { return hsa_agent_t{gpu->handle}; });
}

/// The block for exactly these pages, which is made when they are first named.
Block &shared_pages(Driver &driver, const void *pointer, std::size_t bytes) {
  require(bytes != 0 && is_host_memory(address_of(pointer), bytes, false), HSA_STATUS_ERROR);
  const std::uint64_t start = address_of(pointer) / page_bytes * page_bytes;
  const std::uint64_t size =
      (address_of(pointer) + bytes - start + page_bytes - 1) / page_bytes * page_bytes;
  require(is_host_memory(start, size, true), HSA_STATUS_ERROR,
          "the software device lacks attributes for read-only memory");
  if (driver.memory.register_host_memory(driver.cpu, start, size))
    driver.add_block({{start, size, 0, MemoryKind::registered, driver.cpu},
                      Block::Origin::shared_virtual,
                      driver.cpu,
                      fine_grained,
                      driver.xnack ? driver.gpus : std::vector<Agent *>()});
  Block *block = driver.block_at(start);
  require(block != nullptr && block->origin == Block::Origin::shared_virtual &&
              block->range.start == start && block->range.size == size,
          HSA_STATUS_ERROR,
          "the software device lacks attributes for pages that partly overlap a known range");
  return *block;
}

void set_attribute(Call &call, Block &block, const hsa_amd_svm_attribute_pair_t &pair) {
  switch (pair.attribute) {
  case HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG:
    require(pair.value <= HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED);
    block.flags =
        pair.value == HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED ? fine_grained : coarse_grained;
    return;
  case HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE:
  case HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE:
  case HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS: {
    Agent &agent = call.agent({pair.value});
    std::erase(block.allowed_gpus, &agent);
    if (agent.is_gpu() && pair.attribute != HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS)
      block.allowed_gpus.push_back(&agent);
    return;
  }
  default:
    throw ExplainedRefusal{HSA_STATUS_ERROR_INVALID_ARGUMENT,
                           "the software device lacks attribute " + std::to_string(pair.attribute)};
  }
}

/// `block` is null for pages that were never given attributes.
void get_attribute(Call &call, const Block *block, hsa_amd_svm_attribute_pair_t &pair) {
  if (pair.attribute == HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG) {
    pair.value = block != nullptr && block->flags == coarse_grained
                     ? HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED
                     : HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED;
  } else if (pair.attribute == HSA_AMD_SVM_ATTRIB_ACCESS_QUERY) {
    const Agent &agent = call.agent({pair.value});
    const bool open =
        block != nullptr ? block->is_open_to(agent) : call.driver.xnack || !agent.is_gpu();
    pair.attribute =
        open ? HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE : HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS;
  } else {
    throw ExplainedRefusal{HSA_STATUS_ERROR_INVALID_ARGUMENT,
                           "the software device lacks attribute " + std::to_string(pair.attribute)};
  }
}

} // namespace

extern "C" {

hsa_status_t hsa_amd_memory_lock(void *host_ptr, std::size_t size, hsa_agent_t *agents,
                                 int num_agent, void **agent_ptr) {
  return serve(Entry::hsa_amd_memory_lock, [&](Call &call) {
    Driver &driver = call.driver;
    require(host_ptr != nullptr && size != 0 && agent_ptr != nullptr && num_agent >= 0 &&
            (agents == nullptr) == (num_agent == 0));
    std::vector<Agent *> allowed_gpus = agents == nullptr ? driver.gpus : std::vector<Agent *>();
    for (const hsa_agent_t handle : std::span(agents, num_agent))
      if (call.agent(handle).is_gpu())
        allowed_gpus.push_back(&call.agent(handle));
    // The pages are pinned for writing, so constants can't be locked.
    require(is_host_memory(address_of(host_ptr), size, true), HSA_STATUS_ERROR);
    const std::optional<Range> alias =
        driver.memory.alias_host_memory(driver.cpu, address_of(host_ptr), size);
    if (!alias)
      throw Refusal{HSA_STATUS_ERROR_OUT_OF_RESOURCES};
    driver.add_block({*alias, Block::Origin::lock, driver.cpu, coarse_grained, allowed_gpus});
    Objects::Locks &locks = driver.locks[address_of(host_ptr)];
    locks.aliases.push_back(alias->start);
    ++locks.count;
    driver.counts.count_host_pin();
    *agent_ptr = reinterpret_cast<void *>(alias->start);
    // ROCr copies pageable memory by locking it, so the lock is what makes such a copy slower.
    if (const std::optional<LinkModel> &link = driver.settings.link) {
      call.lock.unlock();
      std::this_thread::sleep_for(link->time_for(size, true) - link->time_for(size, false));
    }
  });
}

hsa_status_t hsa_amd_memory_unlock(void *host_ptr) {
  return serve(Entry::hsa_amd_memory_unlock, [&](Call &call) {
    Driver &driver = call.driver;
    const auto found = driver.locks.find(address_of(host_ptr));
    require(found != driver.locks.end(), HSA_STATUS_ERROR_INVALID_ARGUMENT,
            "no lock starts at this host address");
    if (--found->second.count != 0)
      return;
    for (const std::uint64_t alias : found->second.aliases)
      driver.remove_block(alias);
    driver.locks.erase(found);
    // The program may unmap the memory next, and a kernel learns of that only between its steps.
    call.wait(driver.scheduler.submit({}, [] { return true; }));
  });
}

hsa_status_t hsa_amd_pointer_info(const void *ptr, hsa_amd_pointer_info_t *info,
                                  void *(*alloc)(std::size_t), std::uint32_t *num_agents_accessible,
                                  hsa_agent_t **accessible) {
  return serve(Entry::hsa_amd_pointer_info, [&](Call &call) {
    require(ptr != nullptr && out(info).size != 0);
    hsa_amd_pointer_info_t found{std::min<std::uint32_t>(info->size, sizeof found)};
    if (const Block *block = known_block(call.driver, address_of(ptr))) {
      const bool locked = block->origin == Block::Origin::lock;
      found.type = locked ? HSA_EXT_POINTER_TYPE_LOCKED : HSA_EXT_POINTER_TYPE_HSA;
      found.agentBaseAddress = reinterpret_cast<void *>(block->range.start);
      found.hostBaseAddress =
          locked ? block->range.backing(block->range.start) : found.agentBaseAddress;
      found.sizeInBytes = block->range.size;
      found.agentOwner = {block->owner->handle};
      found.global_flags = block->flags;
      if (alloc != nullptr && num_agents_accessible != nullptr && accessible != nullptr)
        list_gpus(*block, alloc, *num_agents_accessible, *accessible);
    }
    std::memcpy(info, &found, found.size);
  });
}

hsa_status_t hsa_amd_svm_attributes_set(void *ptr, std::size_t size,
                                        hsa_amd_svm_attribute_pair_t *attribute_list,
                                        std::size_t attribute_count) {
  return serve(Entry::hsa_amd_svm_attributes_set, [&](Call &call) {
    require(attribute_list != nullptr || attribute_count == 0);
    Block &block = shared_pages(call.driver, ptr, size);
    Block changed = block;
    for (const hsa_amd_svm_attribute_pair_t &pair : std::span(attribute_list, attribute_count))
      set_attribute(call, changed, pair);
    block = changed;
  });
}

hsa_status_t hsa_amd_svm_attributes_get(void *ptr, std::size_t size,
                                        hsa_amd_svm_attribute_pair_t *attribute_list,
                                        std::size_t attribute_count) {
  return serve(Entry::hsa_amd_svm_attributes_get, [&](Call &call) {
    require(attribute_list != nullptr || attribute_count == 0);
    const Block *block = call.driver.block_at(address_of(ptr));
    require(size != 0 && is_host_memory(address_of(ptr), size, false) &&
                (block == nullptr || block->origin == Block::Origin::shared_virtual),
            HSA_STATUS_ERROR);
    if (block != nullptr && !block->range.holds(address_of(ptr), size))
      block = nullptr;
    for (hsa_amd_svm_attribute_pair_t &pair : std::span(attribute_list, attribute_count))
      get_attribute(call, block, pair);
  });
}

} // extern "C"
} // namespace gangway::simulator::hsa
