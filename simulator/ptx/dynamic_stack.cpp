#include "simulator/ptx/dynamic_stack.hpp"

#include "simulator/ptx/limits.hpp"
#include "simulator/ptx/warp.hpp"

#include <algorithm>

namespace gangway::simulator::ptx {

std::optional<std::uint64_t> DynamicStack::allocate(unsigned lane, SlotIndex frame,
                                                    std::uint64_t bytes, std::uint64_t alignment) {
  lanes_.resize(warp_size);
  Lane &own = lanes_[lane];
  const std::uint64_t offset = round_up(own.used, std::max(alignment, Warp::local_piece));
  if (bytes > most_local_bytes || offset + bytes > most_local_bytes)
    return std::nullopt;
  if (own.marks.empty() || own.marks.back().frame != frame)
    own.marks.push_back({frame, own.used});
  own.used = offset + bytes;
  const std::uint64_t needed = round_up(own.used, Warp::local_piece) * warp_size;
  bytes_.resize(std::max(bytes_.size(), needed), std::byte{junk_byte});
  return start + offset;
}

bool DynamicStack::restore(unsigned lane, std::uint64_t address) {
  if (address < start || address > top(lane))
    return false;
  if (is_used())
    lanes_[lane].used = address - start;
  return true;
}

void DynamicStack::leave(LaneMask lanes, SlotIndex frame) {
  for_each_lane(lanes, [&](unsigned lane) {
    Lane &own = lanes_[lane];
    if (!own.marks.empty() && own.marks.back().frame == frame) {
      own.used = own.marks.back().used_before;
      own.marks.pop_back();
    }
  });
}

std::byte *DynamicStack::locate(unsigned lane, std::uint64_t address, unsigned bytes) {
  if (address < start || address + bytes > top(lane))
    return nullptr;
  return &bytes_[Warp::local_index(lane, address - start)];
}

} // namespace gangway::simulator::ptx
