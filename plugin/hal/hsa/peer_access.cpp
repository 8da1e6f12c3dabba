#include "plugin/hal/hsa/peer_access.hpp"

#include <algorithm>

namespace gangway::hsa {

Result<bool> PeerAccess::can_reach(hsa_agent_t gpu, hsa_amd_memory_pool_t pool) {
  const std::pair key(gpu.handle, pool.handle);
  if (const auto known = reachable_.find(key); known != reachable_.end())
    return known->second;
  const auto access = GANGWAY_TRY(
      ask<hsa_amd_memory_pool_access_t>(library_.hsa_amd_agent_memory_pool_get_info, gpu, pool,
                                        HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS));
  return reachable_[key] = access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

Result<> PeerAccess::add(DeviceRange block, hsa_agent_t owner, hsa_amd_memory_pool_t pool,
                         bool opens_at_once) {
  if (gpus_.size() == 1)
    return {};
  std::vector users{owner};
  std::unique_lock lock(mutex_);
  for (const hsa_agent_t gpu : gpus_)
    if (opens_at_once && gpu.handle != owner.handle && GANGWAY_TRY(can_reach(gpu, pool)))
      users.push_back(gpu);
  lock.unlock();
  if (users.size() > 1)
    GANGWAY_TRY(library_.hsa_amd_agents_allow_access(users.size(), users.data(), nullptr,
                                                     native_pointer(block.start)));
  lock.lock();
  blocks_.insert_or_assign(block.start, Block{block.size, pool, std::move(users)});
  return {};
}

void PeerAccess::remove(DevicePointer block) {
  const std::scoped_lock lock(mutex_);
  blocks_.erase(block);
}

PeerAccess::Blocks::value_type *PeerAccess::find(DeviceRange range) {
  const auto after = blocks_.upper_bound(range.start);
  if (after == blocks_.begin())
    return nullptr;
  Blocks::value_type &found = *std::prev(after);
  return DeviceRange{found.first, found.second.bytes}.holds(range.start, range.size) ? &found
                                                                                     : nullptr;
}

PeerAccess::Blocks::value_type *PeerAccess::find(hsa_agent_t owner, DeviceRange range) {
  Blocks::value_type *const found = find(range);
  return found != nullptr && found->second.users.front().handle == owner.handle ? found : nullptr;
}

Result<bool> PeerAccess::is_closed_to(hsa_agent_t gpu, DevicePointer address) {
  if (gpus_.size() == 1)
    return false;
  if (const std::scoped_lock lock(mutex_);
      const Blocks::value_type *const block = find({address, 1}))
    return std::ranges::count(block->second.users, gpu.handle, &hsa_agent_t::handle) == 0;
  hsa_amd_pointer_info_t info{.size = sizeof info};
  GANGWAY_TRY(
      library_.hsa_amd_pointer_info(native_pointer(address), &info, nullptr, nullptr, nullptr));
  return info.type == HSA_EXT_POINTER_TYPE_HSA && info.agentOwner.handle != gpu.handle &&
         std::ranges::count(gpus_, info.agentOwner.handle, &hsa_agent_t::handle) != 0;
}

/// The runtime takes access away from any GPU that the list leaves out.
Result<bool> PeerAccess::open(Blocks::value_type &block, hsa_agent_t gpu) {
  std::vector<hsa_agent_t> &users = block.second.users;
  if (std::ranges::count(users, gpu.handle, &hsa_agent_t::handle) != 0)
    return true;
  users.push_back(gpu);
  Result<> allowed = library_.hsa_amd_agents_allow_access(users.size(), users.data(), nullptr,
                                                          native_pointer(block.first));
  if (allowed)
    return true;
  users.pop_back();
  // The kernel driver has not mapped the block for that GPU.
  if (allowed.error().code == HSA_STATUS_ERROR_OUT_OF_RESOURCES)
    return false;
  return std::unexpected(std::move(allowed.error()));
}

Result<bool> PeerAccess::connect(hsa_agent_t one, DeviceRange its_range, hsa_agent_t other,
                                 DeviceRange others_range) {
  const std::scoped_lock lock(mutex_);
  Blocks::value_type *const its = find(one, its_range);
  Blocks::value_type *const others = find(other, others_range);
  if (its == nullptr || others == nullptr || !GANGWAY_TRY(can_reach(other, its->second.pool)) ||
      !GANGWAY_TRY(can_reach(one, others->second.pool)))
    return false;
  return GANGWAY_TRY(open(*its, other)) ? open(*others, one) : false;
}

} // namespace gangway::hsa
