#pragma once

#include "simulator/amdgpu/instruction.hpp"

namespace gangway::simulator::amdgpu {

struct Rows;
class Translation;

/// As much of an operand's type as decides how it is read. A literal has 32 bits, which `i64`
/// extends by their sign, `b64` by zeros, and `f64` takes as its upper half.
enum class Type : std::uint8_t {
  none,
  b16,
  b32,
  b64,
  i64,
  f32,
  f64,
  pair,        ///< of 32-bit values
  flag,        ///< SCC, or a lane's bit of a mask
  lane_number, ///< not an operand
};

constexpr bool is_real(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr unsigned words_in(Type type) {
  return type == Type::b64 || type == Type::i64 || type == Type::f64 || type == Type::pair ||
                 type == Type::flag
             ? 2
             : 1;
}

struct Outcome {
  std::uint64_t bits = 0;
  std::uint32_t flag = 0; ///< 0 or 1
};
using Arguments = std::array<std::uint64_t, 4>;

/// What is special about an instruction, as bits.
enum Trait : unsigned {
  ends_block = 1,
  accumulates = 2,  ///< the last source is the result's register
  reads_vcc = 4,    ///< the last source is VCC
  has_constant = 8, ///< the last source is the definition's `constant`
  sets_exec = 16,
  examines_bits = 32, ///< its sources are never flushed or quieted
};

/// One mnemonic: how to read its operands, and what to do with them. A constant.
struct Definition {
  /// Fills in the instruction from its text.
  void (*translate)(Translation &) = nullptr;
  /// Null for an instruction that needs no work when memory is accessed in order.
  Handler run = nullptr;
  /// The operation on one lane's values, for the handlers that serve many mnemonics.
  Outcome (*compute)(const Arguments &) = nullptr;
  Type result = Type::none;
  bool has_flag_result = false;
  std::array<Type, 4> sources{};
  unsigned traits = 0;
  std::uint32_t constant = 0;
  /// A quicker Instruction::step for as long as the instruction keeps this `run`; may be null.
  Handler step = nullptr;
  /// `compute` for all lanes at once; null for an operation that is not the vector unit's.
  void (*compute_rows)(Rows &) = nullptr;

  bool is(Trait trait) const { return (traits & trait) != 0; }
  unsigned source_count() const {
    unsigned count = 0;
    while (count < sources.size() && sources[count] != Type::none)
      ++count;
    return count;
  }
};

} // namespace gangway::simulator::amdgpu
