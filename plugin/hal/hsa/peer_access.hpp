#pragma once

#include "plugin/hal/device_pointer.hpp"
#include "plugin/hal/hsa/library.hpp"

#include <map>
#include <mutex>

namespace gangway::hsa {

/// Which GPUs may use each block of device memory that Gangway has allocated. Other memory is never
/// opened: the runtime refuses that for an image's variables, and for a library's block it would
/// replace the library's own list of GPUs. One for all of a driver's devices. Thread-safe.
class PeerAccess {
public:
  /// Both arguments must outlive it, and the list must be complete before the first block is added.
  PeerAccess(const Library &library, const std::vector<hsa_agent_t> &gpus)
      : library_(library), gpus_(gpus) {}

  /// Notes a new block. With `opens_at_once`, every GPU that can reach its pool may use it.
  Result<> add(DeviceRange block, hsa_agent_t owner, hsa_amd_memory_pool_t pool,
               bool opens_at_once);
  /// Call before the block is freed, since its address may be given out again at once.
  void remove(DevicePointer block);
  /// Lets each GPU use the other's range. False if that can't be done.
  Result<bool> connect(hsa_agent_t one, DeviceRange its_range, hsa_agent_t other,
                       DeviceRange others_range);
  /// Whether the address is in another GPU's memory, and `gpu` is not known to have access.
  Result<bool> is_closed_to(hsa_agent_t gpu, DevicePointer address);

private:
  struct Block {
    std::size_t bytes;
    hsa_amd_memory_pool_t pool;
    /// The GPUs that may use it, with its owner first.
    std::vector<hsa_agent_t> users;
  };
  using Blocks = std::map<DevicePointer, Block>;

  Blocks::value_type *find(DeviceRange range);
  Blocks::value_type *find(hsa_agent_t owner, DeviceRange range);
  Result<bool> can_reach(hsa_agent_t gpu, hsa_amd_memory_pool_t pool);
  Result<bool> open(Blocks::value_type &block, hsa_agent_t gpu);

  const Library &library_;
  const std::vector<hsa_agent_t> &gpus_;
  std::mutex mutex_;
  Blocks blocks_;
  /// The runtime's answers, by the handles of a GPU and a pool.
  std::map<std::pair<std::uint64_t, std::uint64_t>, bool> reachable_;
};

} // namespace gangway::hsa
