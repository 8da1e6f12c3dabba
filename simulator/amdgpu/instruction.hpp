/// Instructions as the interpreter runs them. A CodeCache owns them, and threads only read them.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace gangway::simulator::amdgpu {

struct Definition;
struct Instruction;
struct Modifiers;
class Wave;

inline constexpr unsigned wave_size = 64;
using LaneMask = std::uint64_t;
inline constexpr LaneMask all_lanes = ~LaneMask{0};

template <typename Action>
[[gnu::always_inline]] inline void for_each_lane(LaneMask lanes, Action action) {
  for (; lanes != 0; lanes &= lanes - 1)
    action(static_cast<unsigned>(std::countr_zero(lanes)));
}

/// A wave's registers are one array of 32-bit words, and a slot is an index into it. Scalar
/// registers have their hardware numbers. A vector register is a row of 64 words.
using SlotIndex = std::uint16_t;
namespace slot {
inline constexpr SlotIndex general_scalars = 102;
inline constexpr SlotIndex flat_scratch = 102;
inline constexpr SlotIndex vcc = 106;
inline constexpr SlotIndex m0 = 124;
inline constexpr SlotIndex exec = 126;
/// Each of these four is followed by a word of zero, so that it can be read as 64 bits.
inline constexpr SlotIndex zero = 128;
inline constexpr SlotIndex scc = 130;
inline constexpr SlotIndex vcc_is_zero = 132;
inline constexpr SlotIndex exec_is_zero = 134;
inline constexpr SlotIndex vectors = 192;
inline constexpr SlotIndex accumulators = vectors + 256 * wave_size;
inline constexpr SlotIndex end = accumulators + 256 * wave_size;
} // namespace slot

/// A source, in a form that is read without a branch: a register's bits, of which some are flipped.
/// A constant is the zero register with its own bits flipped, and a negation flips the sign.
struct Operand {
  std::array<std::uint32_t, 2> flipped{};
  SlotIndex slot = slot::zero;
  std::uint16_t lane_bits = 0; ///< 63 for a vector register, 0 for what all lanes share
  /// The bits of a floating-point source's top word that count: an absolute value lacks the sign.
  std::uint32_t kept = ~0U;

  static Operand constant(std::uint64_t bits) {
    return {{static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32)}};
  }
  static Operand of(SlotIndex place) {
    return {{}, place, static_cast<std::uint16_t>(place >= slot::vectors ? wave_size - 1 : 0)};
  }
  bool is_vector() const { return lane_bits != 0; }
  bool is_constant() const { return slot == slot::zero; }
};

/// How many registers of each kind.
struct RegisterCounts {
  std::uint16_t scalars = 0;
  std::uint16_t vectors = 0;
  std::uint16_t accumulators = 0;

  bool fit_in(const RegisterCounts &limit) const {
    return scalars <= limit.scalars && vectors <= limit.vectors &&
           accumulators <= limit.accumulators;
  }
};

using Handler = void (*)(Wave &, const Instruction &);

struct Instruction {
  /// Does what `run` does, and then the rest of the block, by a tail call of the next `step`.
  Handler step = nullptr;
  Handler run = nullptr;
  SlotIndex result = 0;
  SlotIndex flag_result = 0;  ///< a carry or a comparison
  std::int32_t immediate = 0; ///< such as a memory offset, or a branch's distance
  std::array<Operand, 4> sources;
  const Definition *definition = nullptr;
  const Modifiers *modifiers = nullptr;
  std::uint32_t position = 0; ///< from the start of the code
  std::uint16_t site = 0;     ///< a memory access's entry in the MemoryView
  bool writes_exec = false;
  bool has_result = false; ///< false for an atomic operation that returns nothing
};

/// Ends a `step` that has done this many instructions.
[[gnu::always_inline]] inline void go_on(Wave &wave, const Instruction &instruction, int done = 1) {
  const Instruction &next = (&instruction)[done];
  next.step(wave, next);
}

/// The `step` of any instruction that has no quicker one.
void run_and_go_on(Wave &wave, const Instruction &instruction);

/// A `step` with the handler's code in it.
template <Handler run>
[[gnu::flatten]] void step_with(Wave &wave, const Instruction &instruction) {
  run(wave, instruction);
  go_on(wave, instruction);
}

} // namespace gangway::simulator::amdgpu
