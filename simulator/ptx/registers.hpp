#pragma once

#include "simulator/engine/address_space.hpp"
#include "simulator/engine/vector_unit.hpp"
#include "simulator/ptx/code.hpp"

#include <bit>
#include <memory>

namespace gangway::simulator::ptx {

inline constexpr unsigned warp_size = 32;
using LaneMask = std::uint32_t;
inline constexpr LaneMask all_lanes = ~LaneMask{0};
struct alignas(32) LaneValues : std::array<std::uint64_t, warp_size> {};

inline unsigned first_lane(LaneMask lanes) {
  return static_cast<unsigned>(std::countr_zero(lanes));
}

/// Calls `visit` with each lane of the mask, lowest first.
template <class Visit>
void for_each_lane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1)
    visit(first_lane(lanes));
}

/// All ones if the lane is among these, and otherwise 0, in a form that suits the vector unit.
inline std::uint64_t mask_of_lane(std::uint64_t lanes, unsigned lane) {
  return (lanes & single_bits<std::uint64_t>[lane]) == 0 ? 0 : ~std::uint64_t{0};
}

/// The stack of frames of one warp, as its running lanes see it. In GCC's code nearly every value
/// is the same in all lanes, so a slot holds one value and the mask of the lanes that have it; only
/// the other lanes have a value each. A write never disturbs a lane that is not running, which lets
/// lanes in different functions share the stack. Owned by one Warp.
class Registers {
public:
  LaneMask active() const { return active_; }
  SlotIndex frame() const { return frame_; }

  /// The running lanes that do not have the slot's common value.
  LaneMask varying(const Operand &operand) const { return active_ & ~slots_[operand.slot].holders; }
  /// Meaningful only where `varying` is 0.
  std::uint64_t uniform(const Operand &operand) const {
    return slots_[operand.slot].value + operand.constant;
  }
  std::uint64_t read(const Operand &operand, unsigned lane) const {
    const Slot &slot = slots_[operand.slot];
    return ((slot.holders >> lane & 1) != 0 ? slot.value : lanes_of(operand.slot)[lane]) +
           operand.constant;
  }
  /// Lanes that are not running get any value.
  void read(const Operand &operand, LaneValues &values) const;
  /// The running lanes in which a predicate holds.
  LaneMask lanes_where(const Operand &predicate) const {
    if (varying(predicate) == 0)
      return (uniform(predicate) & 1) != 0 ? active_ : 0;
    return lanes_where_slowly(predicate);
  }

  void write(SlotIndex index, std::uint64_t value) {
    Slot &slot = slots_[index];
    if ((slot.holders & idle_) != 0) [[unlikely]]
      write_beside_idle_lanes(index, value);
    else
      slot = {value, active_};
  }
  /// Writes the values of the running lanes, and ignores the others.
  void write(SlotIndex index, const LaneValues &values);
  void copy(SlotIndex to, const Operand &from) {
    if (varying(from) == 0)
      write(to, uniform(from));
    else
      copy_slowly(to, from);
  }

  void select(LaneMask active, LaneMask live) {
    active_ = active;
    idle_ = live & ~active;
  }
  void set_frame(SlotIndex frame) {
    frame_ = frame;
    slots_ = all_slots_.data() + frame;
  }
  /// Makes room for this many slots in all.
  void reserve(std::size_t slots) {
    if (slots > all_slots_.size())
      grow(slots);
  }
  /// A lane's value in a slot that is counted from the bottom of the stack.
  std::uint64_t peek(SlotIndex index, unsigned lane) const {
    const Slot &slot = all_slots_[index];
    return (slot.holders >> lane & 1) != 0 ? slot.value : all_lanes_[index][lane];
  }

private:
  struct Slot {
    std::uint64_t value = junk_word;
    LaneMask holders = all_lanes;
  };

  LaneValues &lanes_of(SlotIndex index) const { return all_lanes_[frame_ + index]; }
  bool agree(const LaneValues &values) const;
  LaneMask lanes_where_slowly(const Operand &predicate) const;
  void write_beside_idle_lanes(SlotIndex index, std::uint64_t value);
  void copy_slowly(SlotIndex to, const Operand &from);
  void grow(std::size_t slots);

  Slot *slots_ = nullptr;
  LaneMask active_ = 0;
  LaneMask idle_ = 0;
  SlotIndex frame_ = 0;
  std::vector<Slot> all_slots_;
  /// Not initialised, so that the pages of slots which never vary are never touched.
  std::unique_ptr<LaneValues[]> all_lanes_;
};

} // namespace gangway::simulator::ptx
