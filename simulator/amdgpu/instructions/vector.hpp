/// Runs an operation in each active lane. A `bool` is the lane's bit of a mask in scalar registers.
/// An operation may also be given the junk of inactive lanes, so it must be harmless on any values.
#pragma once

#include "simulator/amdgpu/instructions/signature.hpp"
#include "simulator/amdgpu/wave.hpp"
#include "simulator/engine/vector_unit.hpp"

namespace gangway::simulator::amdgpu {

void translate_vector(Translation &translation);
void translate_packed(Translation &translation);

/// The slow path, which knows every modifier and floating-point mode.
void run_modified(Wave &wave, const Instruction &instruction);
/// Runs the operation once for each half of the registers, a lane at a time.
void run_packed_lanes(Wave &wave, const Instruction &instruction);

/// These work on whole registers at once where they can, and otherwise take the slow paths.
void run_common(Wave &wave, const Instruction &instruction);
void run_rare(Wave &wave, const Instruction &instruction);
void run_packed(Wave &wave, const Instruction &instruction);

using Row = std::array<U32, wave_size>;

/// The sources and results of all lanes, active or not. A flag is 0 or 1.
struct alignas(32) Rows {
  struct Value {
    Row low;
    Row high;
  };
  std::array<Value, 4> sources;
  Value result;
  Row flags;
};

inline void write_flags(Wave &wave, const Instruction &instruction, LaneMask flags) {
  wave.set_pair(instruction.flag_result, flags);
  if (instruction.writes_exec)
    wave.set_pair(slot::exec, flags);
}

/// The word of a floating-point source that has its sign.
[[gnu::always_inline]] inline U32 read_top_word(const Wave &wave, const Operand &source,
                                                unsigned lane, unsigned word) {
  const std::size_t place = source.slot + (lane & source.lane_bits) + word * (source.lane_bits + 1);
  return (wave.words[place] & source.kept) ^ source.flipped[word];
}

template <Type type>
[[gnu::always_inline]] inline U64 read_lane(const Wave &wave, const Operand &source,
                                            unsigned lane) {
  if constexpr (type == Type::none || type == Type::lane_number)
    return lane;
  else if constexpr (type == Type::flag)
    return wave.read64(source, 0) >> lane & 1;
  else if constexpr (type == Type::f64)
    return U64{read_top_word(wave, source, lane, 1)} << 32 | wave.read32(source, lane);
  else if constexpr (type == Type::f32)
    return read_top_word(wave, source, lane, 0);
  else if constexpr (words_in(type) == 2)
    return wave.read64(source, lane);
  else
    return wave.read32(source, lane);
}

template <Type type>
[[gnu::always_inline]] inline U64 read_lane(const Rows::Value &source, unsigned lane) {
  if constexpr (type == Type::none || type == Type::lane_number)
    return lane;
  else if constexpr (type != Type::flag && words_in(type) == 2)
    return U64{source.high[lane]} << 32 | source.low[lane];
  else
    return source.low[lane];
}

template <typename Types>
void compute_rows(Rows &rows) {
  constexpr std::array<Type, 4> types = Types::sources;
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    const Outcome outcome = Types::apply(
        read_lane<types[0]>(rows.sources[0], lane), read_lane<types[1]>(rows.sources[1], lane),
        read_lane<types[2]>(rows.sources[2], lane), read_lane<types[3]>(rows.sources[3], lane));
    if constexpr (Types::result != Type::none)
      rows.result.low[lane] = static_cast<U32>(outcome.bits);
    if constexpr (words_in(Types::result) == 2)
      rows.result.high[lane] = static_cast<U32>(outcome.bits >> 32);
    if constexpr (Types::has_flag_result)
      rows.flags[lane] = outcome.flag;
  }
}

/// Outside `simd` loops, GCC's code has just one lane.
template <typename Types>
void step_first_lane(Wave &wave, const Instruction &instruction) {
  if (wave.exec() != 1 || (Types::uses_reals && wave.mode != mode::usual)) [[unlikely]]
    return run_and_go_on(wave, instruction);
  constexpr std::array<Type, 4> types = Types::sources;
  const Outcome outcome = Types::apply(read_lane<types[0]>(wave, instruction.sources[0], 0),
                                       read_lane<types[1]>(wave, instruction.sources[1], 0),
                                       read_lane<types[2]>(wave, instruction.sources[2], 0),
                                       read_lane<types[3]>(wave, instruction.sources[3], 0));
  if constexpr (Types::result != Type::none)
    wave.write_lane(instruction.result, 0, outcome.bits, words_in(Types::result));
  if constexpr (Types::has_flag_result)
    write_flags(wave, instruction, outcome.flag);
  go_on(wave, instruction);
}

/// Defines an operation that is common enough to have its own code for one lane, and for any host.
template <typename Operation>
Definition fast(Operation) {
  using Types = Signature<Operation>;
  Definition definition = Types::define(translate_vector, run_common);
  definition.step = step_first_lane<Types>;
  definition.compute_rows = [](Rows &rows) {
    on_vector_unit([&rows] { compute_rows<Types>(rows); });
  };
  return definition;
}

/// Defines an operation that is rare, or slow anyway. Its `compute_rows` needs AVX2.
template <typename Operation>
Definition plain(Operation) {
  using Types = Signature<Operation>;
  Definition definition = Types::define(translate_vector, run_rare);
  definition.compute_rows = [](Rows &rows) { with_avx2([&rows] { compute_rows<Types>(rows); }); };
  return definition;
}

template <typename Operation>
Definition packed(Operation operation) {
  Definition definition = plain(operation);
  definition.translate = translate_packed;
  definition.run = run_packed;
  return definition;
}

} // namespace gangway::simulator::amdgpu
