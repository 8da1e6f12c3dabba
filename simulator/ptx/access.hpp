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

/// A site that is unlikely to be that of any access nearby.
std::uint32_t next_site(bool writes);

/// True if the same address names different bytes in each lane.
inline bool is_local(Space space, std::uint64_t address) {
  return space == Space::local ||
         (space == Space::generic && address - local_window < window_bytes);
}

/// The bytes of one lane's access. Throws KernelFault if the lane may not make it.
std::byte *locate(Warp &warp, const Instruction *at, unsigned lane, Access access);

} // namespace gangway::simulator::ptx
