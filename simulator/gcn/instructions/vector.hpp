/// Runs an operation in each active lane. A `bool` is the lane's bit of a mask in scalar registers.
#pragma once

#include "simulator/gcn/instructions/signature.hpp"
#include "simulator/gcn/wave.hpp"

namespace gangway::simulator::gcn {

void translate_vector(Translation &translation);
void translate_packed(Translation &translation);

/// The slow path, which knows every modifier and floating-point mode.
void run_modified(Wave &wave, const Instruction &instruction);
/// Runs the operation once for each half of the registers.
void run_packed(Wave &wave, const Instruction &instruction);

using Row = std::array<U32, wave_size>;
/// A source's value in every lane: the register itself if possible, or else `spare`.
const U32 *row_of(const Wave &wave, const Operand &source, Row &spare);

inline void write_flags(Wave &wave, const Instruction &instruction, LaneMask flags) {
  wave.set_pair(instruction.flag_result, flags);
  if (instruction.writes_exec)
    wave.set_pair(slot::exec, flags);
}

template <Type type>
[[gnu::always_inline]] inline U64 read_lane(const Wave &wave, const Operand &source,
                                            unsigned lane) {
  if constexpr (type == Type::none || type == Type::lane_number)
    return lane;
  else if constexpr (type == Type::flag)
    return wave.read64(source, 0) >> lane & 1;
  else if constexpr (words_in(type) == 2)
    return wave.read64(source, lane);
  else
    return wave.read32(source, lane);
}

inline constexpr std::array<U32, 32> single_bits = [] {
  std::array<U32, 32> bits{};
  for (unsigned bit = 0; bit < bits.size(); ++bit)
    bits[bit] = 1U << bit;
  return bits;
}();

/// With all lanes active, in a loop that the compiler can give to the host's vector unit. It takes
/// 32 lanes at a time, so that their flags fit a word, and a table stands in for shifts.
template <typename Types, bool first_is_vector>
[[gnu::noinline]] void run_rows(Wave &wave, const Instruction &instruction) {
  constexpr std::array<Type, 4> types = Types::sources;
  const auto &sources = instruction.sources;
  std::array<Row, 3> spare;
  constexpr bool has_second = types[1] != Type::none;
  constexpr bool has_third = types[2] != Type::none && types[2] != Type::flag;
  const U32 shared_first = wave.read32(sources[0], 0);
  const U32 *first = first_is_vector ? row_of(wave, sources[0], spare[0]) : nullptr;
  const U32 *second = has_second ? row_of(wave, sources[1], spare[1]) : nullptr;
  const U32 *third = has_third ? row_of(wave, sources[2], spare[2]) : nullptr;
  const LaneMask flags_in = types[2] == Type::flag ? wave.read64(sources[2], 0) : 0;
  Row results;
  LaneMask flags_out = 0;
  for (std::size_t start = 0; start < wave_size; start += 32) {
    const auto some_in = static_cast<U32>(flags_in >> start);
    U32 some_out = 0;
    for (std::size_t bit = 0; bit < 32; ++bit) {
      const std::size_t lane = start + bit;
      const U32 flag = (some_in & single_bits[bit]) != 0 ? 1 : 0;
      const Outcome outcome =
          Types::apply(first_is_vector ? first[lane] : shared_first, has_second ? second[lane] : 0,
                       has_third ? third[lane] : flag, 0);
      results[lane] = static_cast<U32>(outcome.bits);
      some_out |= -outcome.flag & single_bits[bit];
    }
    flags_out |= LaneMask{some_out} << start;
  }
  if constexpr (Types::result != Type::none)
    std::memcpy(&wave.words[instruction.result], results.data(), sizeof results);
  if constexpr (Types::has_flag_result)
    write_flags(wave, instruction, flags_out);
}

template <typename Types>
[[gnu::always_inline]] inline LaneMask run_lane(Wave &wave, const Instruction &instruction,
                                                unsigned lane) {
  constexpr std::array<Type, 4> types = Types::sources;
  const Outcome outcome = Types::apply(read_lane<types[0]>(wave, instruction.sources[0], lane),
                                       read_lane<types[1]>(wave, instruction.sources[1], lane),
                                       read_lane<types[2]>(wave, instruction.sources[2], lane),
                                       read_lane<types[3]>(wave, instruction.sources[3], lane));
  if constexpr (Types::result != Type::none)
    wave.write_lane(instruction.result, lane, outcome.bits, words_in(Types::result));
  return LaneMask{outcome.flag} << lane;
}

template <typename Types>
[[gnu::noinline]] void run_lanes(Wave &wave, const Instruction &instruction) {
  // The compiler can keep a copy in registers, since writing a lane can't change it.
  const Instruction copy = instruction;
  LaneMask flags = 0;
  for (LaneMask lanes = wave.exec(); lanes != 0; lanes &= lanes - 1)
    flags |= run_lane<Types>(wave, copy, std::countr_zero(lanes));
  if constexpr (Types::has_flag_result)
    write_flags(wave, instruction, flags);
}

template <typename Types>
void run_vector(Wave &wave, const Instruction &instruction) {
  if constexpr (Types::uses_reals)
    if (wave.mode != mode::usual)
      return run_modified(wave, instruction);
  // Outside `simd` loops, GCC's code has just this lane.
  if (wave.exec() == 1) {
    const LaneMask flags = run_lane<Types>(wave, instruction, 0);
    if constexpr (Types::has_flag_result)
      write_flags(wave, instruction, flags);
    return;
  }
  if constexpr (Types::fits_words && Types::sources[3] == Type::none)
    if (wave.exec() == all_lanes)
      return instruction.sources[0].is_vector() ? run_rows<Types, true>(wave, instruction)
                                                : run_rows<Types, false>(wave, instruction);
  run_lanes<Types>(wave, instruction);
}

/// For an operation that is common enough to have code of its own.
template <typename Operation>
Definition fast(Operation) {
  return Signature<Operation>::define(translate_vector, run_vector<Signature<Operation>>);
}

/// For one that is rare, or slow anyway.
template <typename Operation>
Definition plain(Operation) {
  return Signature<Operation>::define(translate_vector, run_modified);
}

template <typename Operation>
Definition packed(Operation) {
  return Signature<Operation>::define(translate_packed, run_packed);
}

} // namespace gangway::simulator::gcn
