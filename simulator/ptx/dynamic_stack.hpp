#pragma once

#include "simulator/ptx/registers.hpp"

#include <optional>

namespace gangway::simulator::ptx {

/// What `alloca` gives the lanes of one warp: local memory above all fixed frames, interleaved as
/// they are. A frame is named by its first slot. Owned by one Warp.
class DynamicStack {
public:
  static constexpr std::uint64_t start = 1 << 20;

  bool is_used() const { return !lanes_.empty(); }
  std::uint64_t top(unsigned lane) const { return start + (is_used() ? lanes_[lane].used : 0); }
  /// Empty if there is no room.
  std::optional<std::uint64_t> allocate(unsigned lane, SlotIndex frame, std::uint64_t bytes,
                                        std::uint64_t alignment);
  /// False unless the address is the top, or was so earlier.
  bool restore(unsigned lane, std::uint64_t address);
  /// Frees what the function has allocated.
  void leave(LaneMask lanes, SlotIndex frame);
  /// Null beyond the lane's top.
  std::byte *locate(unsigned lane, std::uint64_t address, unsigned bytes);

private:
  struct Mark {
    SlotIndex frame;
    std::uint64_t used_before;
  };
  struct Lane {
    std::uint64_t used = 0;
    std::vector<Mark> marks;
  };

  std::vector<Lane> lanes_;
  std::vector<std::byte> bytes_;
};

} // namespace gangway::simulator::ptx
