/// The checks that every access to memory passes.
#pragma once

#include "simulator/ptx/warp.hpp"

namespace gangway::simulator::ptx {

struct Access {
  Space space;
  std::uint64_t address;
  unsigned bytes;
  std::uint32_t site; ///< which also tells a store from a load
  std::uint8_t alignment_mask = 0;
};

/// True if the same address names different bytes in each lane.
inline bool is_local(Space space, std::uint64_t address) {
  return space == Space::local ||
         (space == Space::generic && address - local_window < window_bytes);
}

/// The bytes of one lane's access. Throws KernelFault if the lane may not make it.
std::byte *locate(Warp &warp, const Instruction *at, unsigned lane, Access access);

/// Puts the host address of each running lane's bytes in `places`, given those of the first, if all
/// are aligned and lie in the same piece of memory. Otherwise each lane needs `locate`.
bool locate_together(const Warp &warp, const Instruction *at, std::byte *first, LaneValues &places);

} // namespace gangway::simulator::ptx
