#include "simulator/ptx/registers.hpp"

namespace gangway::simulator::ptx {
namespace {

using Word = std::uint64_t;

Word blend(Word mask, Word where_set, Word where_clear) {
  return (where_set & mask) | (where_clear & ~mask);
}

/// Gives each lane of `to` a new value from its number, its old value and its value in `from`.
template <class Map>
void map_lanes(LaneValues &to, const LaneValues &from, Map map) {
  GANGWAY_LANES_ARE_INDEPENDENT
  for (unsigned lane = 0; lane < warp_size; ++lane)
    to[lane] = map(lane, to[lane], from[lane]);
}

} // namespace

void Registers::read(const Operand &operand, LaneValues &values) const {
  on_vector_unit([this, &operand, &values] {
    const Word common = uniform(operand);
    if (varying(operand) == 0) {
      for (unsigned lane = 0; lane < warp_size; ++lane)
        values[lane] = common;
      return;
    }
    const Word holders = slots_[operand.slot].holders & active_;
    const Word constant = operand.constant;
    const LaneValues &own = lanes_of(operand.slot);
    if (holders == 0)
      map_lanes(values, own, [=](unsigned, Word, Word value) { return value + constant; });
    else
      map_lanes(values, own, [=](unsigned lane, Word, Word value) {
        return blend(mask_of_lane(holders, lane), common, value + constant);
      });
  });
}

LaneMask Registers::lanes_where_slowly(const Operand &predicate) const {
  const Word odd = on_vector_unit([&own = lanes_of(predicate.slot)] {
    Word lanes = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane)
      lanes |= -(own[lane] & 1) & single_bits<Word>[lane];
    return lanes;
  });
  const Slot &slot = slots_[predicate.slot];
  const Word lanes = blend(slot.holders, -(slot.value & 1), odd) ^ -(predicate.constant & 1);
  return static_cast<LaneMask>(lanes) & active_;
}

[[gnu::noinline]] void Registers::write_beside_idle_lanes(SlotIndex index, std::uint64_t value) {
  Slot &slot = slots_[index];
  if (slot.value == value) {
    slot.holders |= active_;
    return;
  }
  // What the other holders have as their own does not matter.
  on_vector_unit([&own = lanes_of(index), holders = Word{slot.holders}, common = slot.value] {
    for (unsigned lane = 0; lane < warp_size; ++lane)
      own[lane] = blend(mask_of_lane(holders, lane), common, own[lane]);
  });
  slot = {value, active_};
}

bool Registers::agree(const LaneValues &values) const {
  const Word first = values[first_lane(active_)];
  if (values[warp_size - 1 - std::countl_zero(active_)] != first)
    return false;
  const Word active = active_;
  Word differences = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane)
    differences |= (values[lane] ^ first) & mask_of_lane(active, lane);
  return differences == 0;
}

void Registers::write(SlotIndex index, const LaneValues &values) {
  if (std::has_single_bit(active_))
    return write(index, values[first_lane(active_)]);
  on_vector_unit([this, index, &values] {
    // Noticing that the lanes agree again, as after a shuffle, keeps what follows on the short
    // path.
    if (agree(values))
      return write(index, values[first_lane(active_)]);
    const Word idle = idle_;
    if (idle == 0)
      map_lanes(lanes_of(index), values, [](unsigned, Word, Word value) { return value; });
    else
      map_lanes(lanes_of(index), values, [=](unsigned lane, Word old, Word value) {
        return blend(mask_of_lane(idle, lane), old, value);
      });
    slots_[index].holders &= ~active_;
  });
}

void Registers::copy_slowly(SlotIndex to, const Operand &from) {
  LaneValues values;
  read(from, values);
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
