/// The form in which functions are executed: fixed-size records, each with the handler for its
/// operation and type. Every register, parameter and temporary is a slot in its function's frame.
#pragma once

#include "simulator/ptx/types.hpp"

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

namespace gangway::simulator::ptx {

class Warp;
struct Code;
struct Function;
struct Instruction;

using SlotIndex = std::uint32_t;

/// Every frame starts with these; its results follow, and then its parameters.
inline constexpr SlotIndex zero_slot = 0;
inline constexpr SlotIndex caller_slot = 1; ///< the call instruction, or 0 in a kernel
inline constexpr SlotIndex first_result_slot = 2;

/// The value of a slot plus a constant. That one shape serves registers, literals (the zero slot),
/// addresses with an offset, and negated predicates (only the lowest bit counts, so add 1).
struct Operand {
  SlotIndex slot = zero_slot;
  std::uint64_t constant = 0;
};

enum class Rounding : std::uint8_t { nearest, zero, down, up };

/// The suffixes that are tested when an instruction runs.
struct Modifiers {
  Rounding rounding = Rounding::nearest;
  bool flush = false;
  bool saturate = false;
  Space space = Space::generic;
  Type type;
  std::uint8_t alignment_mask = 0;
  std::uint8_t variant = 0; ///< which operation of its family
};

struct Call {
  Function *callee = nullptr; ///< null where the first source holds its address
  std::vector<Operand> arguments;
  std::vector<SlotIndex> results;
};

/// Returns the next instruction, or null once the running lanes have been set aside or have ended.
using Handler = const Instruction *(*)(Warp &, const Instruction *);

struct Instruction {
  /// How control leaves it, apart from its guard.
  enum class Flow : std::uint8_t { onward, jump, stop, leave };

  Handler run = nullptr;
  SlotIndex destination = zero_slot;
  std::uint32_t site = 0; ///< a memory access's entry in the cache of ranges
  std::array<Operand, 4> sources;
  Modifiers modifiers;
  const Instruction *target = nullptr;
  Operand guard;
  Handler guarded = nullptr; ///< the operation itself, where `run` tests the guard
  /// Where lanes that diverge here reconverge; null if they never do.
  const Instruction *reconvergence = nullptr;
  const Call *call = nullptr;
  const Code *code = nullptr;
  Flow flow = Flow::onward;
  int ptx_line = 0;
  std::uint32_t source_file = 0;
  std::uint32_t source_line = 0;
};

/// A translated function. It points into itself, so it never moves.
struct Code {
  const Function *function = nullptr;
  std::vector<Instruction> instructions;
  std::deque<Call> calls;
  SlotIndex result_slots = 0;
  SlotIndex parameter_slots = 0;
  SlotIndex slots = 0;
  /// Frames of local memory start at multiples of 16. Variables that need more start at the next
  /// multiple of this, for which `local_bytes` has room.
  std::uint32_t local_alignment = 16;
  std::uint32_t local_bytes = 0;
};

/// A parameter of any size lies in consecutive slots, eight bytes to each.
constexpr SlotIndex slots_for(std::uint64_t bytes) {
  return static_cast<SlotIndex>((bytes + 7) / 8);
}

} // namespace gangway::simulator::ptx
