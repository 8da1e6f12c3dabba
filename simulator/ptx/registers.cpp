#include "simulator/ptx/registers.hpp"

namespace gangway::simulator::ptx {

LaneMask Registers::lanes_where_slowly(const Operand &predicate) const {
  LaneMask lanes = 0;
  for_each_lane(active_, [&](unsigned lane) {
    lanes |= static_cast<LaneMask>(read(predicate, lane) & 1) << lane;
  });
  return lanes;
}

void Registers::write_beside_idle_lanes(SlotIndex index, std::uint64_t value) {
  Slot &slot = slots_[index];
  if (slot.value == value) {
    slot.holders |= active_;
    return;
  }
  LaneValues &lanes = lanes_of(index);
  for_each_lane(slot.holders & idle_, [&](unsigned lane) { lanes[lane] = slot.value; });
  slot = {value, active_};
}

void Registers::write(SlotIndex index, const LaneValues &values) {
  // Noticing that the lanes agree again, as after a shuffle, keeps what follows on the short path.
  const std::uint64_t first = values[first_lane(active_)];
  std::uint64_t differences = 0;
  for_each_lane(active_, [&](unsigned lane) { differences |= values[lane] ^ first; });
  if (differences == 0) {
    write(index, first);
    return;
  }
  LaneValues &lanes = lanes_of(index);
  if (active_ == all_lanes)
    lanes = values;
  else
    for_each_lane(active_, [&](unsigned lane) { lanes[lane] = values[lane]; });
  slots_[index].holders &= ~active_;
}

void Registers::copy_slowly(SlotIndex to, const Operand &from) {
  LaneValues values;
  for_each_lane(active_, [&](unsigned lane) { values[lane] = read(from, lane); });
  write(to, values);
}

void Registers::grow(std::size_t slots) {
  const std::size_t size = std::max<std::size_t>(std::bit_ceil(slots), 1024);
  auto lanes = std::make_unique_for_overwrite<LaneValues[]>(size);
  for (std::size_t index = 0; index < all_slots_.size(); ++index)
    if (all_slots_[index].holders != all_lanes)
      lanes[index] = all_lanes_[index];
  all_lanes_ = std::move(lanes);
  all_slots_.resize(size);
  set_frame(frame_);
}

} // namespace gangway::simulator::ptx
