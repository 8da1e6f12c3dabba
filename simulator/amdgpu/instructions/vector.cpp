#include "simulator/amdgpu/instructions/vector.hpp"

#include "simulator/amdgpu/instructions/bits.hpp"
#include "simulator/amdgpu/instructions/real.hpp"
#include "simulator/amdgpu/modifiers.hpp"

#include <algorithm>
#include <cfenv>

namespace gangway::simulator::amdgpu {
namespace {

/// What the MODE register says of one floating-point type.
struct RealMode {
  RealMode(U32 bits, Type type)
      : rounding(bits >> (type == Type::f64 ? 2 : 0) & 3),
        keeps_denormal_sources((bits >> (type == Type::f64 ? 6 : 4) & 1) != 0),
        keeps_denormal_results((bits >> (type == Type::f64 ? 7 : 5) & 1) != 0),
        is_ieee((bits & mode::ieee) != 0),
        nan_clamps_to_zero((bits & mode::nan_clamps_to_zero) != 0) {}

  unsigned rounding;
  bool keeps_denormal_sources;
  bool keeps_denormal_results;
  bool is_ieee;
  bool nan_clamps_to_zero;
};

/// Gives the host the wave's rounding mode for one instruction.
class Rounding {
public:
  Rounding(const Wave &wave, Type result)
      : direction_(is_real(result) ? RealMode(wave.mode, result).rounding : 0) {
    constexpr int directions[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    if (direction_ != 0)
      std::fesetround(directions[direction_]);
  }
  Rounding(const Rounding &) = delete;
  Rounding &operator=(const Rounding &) = delete;
  ~Rounding() {
    if (direction_ != 0)
      std::fesetround(FE_TONEAREST);
  }

private:
  unsigned direction_;
};

template <typename Real>
U64 prepare_real(U64 bits, const RealMode &mode) {
  const Real value = mode.is_ieee ? from_bits<Real>(bits) : quieted(from_bits<Real>(bits));
  return to_bits(mode.keeps_denormal_sources ? value : flushed(value));
}

template <typename Real>
U64 finish_real(U64 bits, const RealMode &mode, const Modifiers &modifiers) {
  Real value = from_bits<Real>(bits);
  if (!mode.keeps_denormal_results) {
    // The hardware ignores `mul` and `div` in IEEE mode, and where denormals are kept.
    if (modifiers.scale_exponent != 0 && !mode.is_ieee) {
      value = flushed(std::ldexp(value, modifiers.scale_exponent));
      value = value == 0 ? 0 : value;
    }
    value = flushed(value);
  }
  if (modifiers.clamps && (mode.nan_clamps_to_zero || !std::isnan(value)))
    value = value > 0 ? std::min(value, Real{1}) : 0;
  return to_bits(value);
}

/// The operation, with what the mode and the modifiers do to floating-point values.
Outcome compute(const Wave &wave, const Definition &definition, const Modifiers &modifiers,
                Arguments &arguments) {
  if (wave.mode != mode::usual && !definition.is(examines_bits))
    for (unsigned index = 0; index < arguments.size(); ++index)
      if (const Type type = definition.sources[index]; is_real(type))
        arguments[index] =
            (type == Type::f32 ? prepare_real<float>
                               : prepare_real<double>)(arguments[index], RealMode(wave.mode, type));
  Outcome outcome = definition.compute(arguments);
  if (is_real(definition.result) && (wave.mode != mode::usual || modifiers.clamps))
    outcome.bits = (definition.result == Type::f32
                        ? finish_real<float>
                        : finish_real<double>)(outcome.bits, RealMode(wave.mode, definition.result),
                                               modifiers);
  return outcome;
}

U64 read(const Wave &wave, const Operand &source, Type type, unsigned lane) {
  if (type == Type::lane_number)
    return lane;
  if (type == Type::flag)
    return read_lane<Type::flag>(wave, source, lane);
  if (is_real(type))
    return type == Type::f32 ? read_lane<Type::f32>(wave, source, lane)
                             : read_lane<Type::f64>(wave, source, lane);
  return words_in(type) == 2 ? wave.read64(source, lane) : wave.read32(source, lane);
}

U64 modify(U64 bits, Type type, const SourceModifiers &modifiers) {
  if (const Field field = modifiers.field; field.bits != 32)
    bits = modifiers.sign_extends ? to_bits(extract(from_bits<I32>(bits), field.first, field.bits))
                                  : extract(from_bits<U32>(bits), field.first, field.bits);
  const U64 sign = U64{1} << (32 * words_in(type) - 1);
  return (modifiers.absolute ? bits & ~sign : bits) ^ (modifiers.negates ? sign : 0);
}

U32 place_in_field(U32 value, U32 before, const Modifiers &modifiers) {
  const Field field = modifiers.result_field;
  if (modifiers.rest_of_result == Modifiers::Rest::sign)
    return static_cast<U32>(extract(static_cast<I32>(value), 0, field.bits)) << field.first;
  const U32 mask = field_mask<U32>(field.bits, field.first);
  return (value << field.first & mask) |
         (modifiers.rest_of_result == Modifiers::Rest::kept ? before & ~mask : 0);
}

/// Reads the first source for DPP, before any lane is written. Returns the lanes that run.
LaneMask shift_lanes(const Wave &wave, const Instruction &instruction, const LaneShift &shift,
                     std::array<U64, wave_size> &values) {
  LaneMask running = 0;
  for_each_lane(wave.exec() & shift.enabled, [&](unsigned lane) {
    const unsigned from = shift.source_lane[lane];
    const bool is_there = from != LaneShift::nowhere && (wave.exec() >> from & 1) != 0;
    values[lane] =
        is_there ? read(wave, instruction.sources[0], instruction.definition->sources[0], from) : 0;
    running |= LaneMask{is_there || shift.reads_zero} << lane;
  });
  return running;
}

constexpr Modifiers no_modifiers;

} // namespace

void run_modified(Wave &wave, const Instruction &instruction) {
  const Definition &definition = *instruction.definition;
  const Modifiers &modifiers = instruction.modifiers ? *instruction.modifiers : no_modifiers;
  const Rounding rounding(wave, definition.result);
  std::array<U64, wave_size> shifted;
  const LaneMask lanes =
      modifiers.shift ? shift_lanes(wave, instruction, *modifiers.shift, shifted) : wave.exec();
  const unsigned count = definition.source_count();
  LaneMask flags = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    Arguments arguments{};
    for (unsigned index = 0; index < count; ++index) {
      const Type type = definition.sources[index];
      const U64 bits = index == 0 && modifiers.shift
                           ? shifted[lane]
                           : read(wave, instruction.sources[index], type, lane);
      arguments[index] = modify(bits, type, modifiers.sources[index]);
    }
    Outcome outcome = compute(wave, definition, modifiers, arguments);
    if (modifiers.result_field.bits != 32)
      outcome.bits = place_in_field(static_cast<U32>(outcome.bits),
                                    wave.words[instruction.result + lane], modifiers);
    if (definition.result != Type::none)
      wave.write_lane(instruction.result, lane, outcome.bits, words_in(definition.result));
    flags |= LaneMask{outcome.flag} << lane;
  });
  if (definition.has_flag_result)
    write_flags(wave, instruction, flags);
}

void run_packed_lanes(Wave &wave, const Instruction &instruction) {
  const Definition &definition = *instruction.definition;
  const Modifiers &modifiers = *instruction.modifiers;
  const Rounding rounding(wave, definition.result);
  const unsigned width = definition.result == Type::b16 ? 16 : 32;
  const unsigned count = definition.source_count();
  for_each_lane(wave.exec(), [&](unsigned lane) {
    U64 result = 0;
    for (unsigned half = 0; half < 2; ++half) {
      const PackedHalf &choice = modifiers.halves[half];
      Arguments arguments{};
      for (unsigned index = 0; index < count; ++index) {
        const U64 both =
            read(wave, instruction.sources[index], width == 16 ? Type::b32 : Type::b64, lane);
        arguments[index] = both >> (choice.reads_high >> index & 1) * width ^
                           U64 { choice.negates >> index & 1 } << (width - 1);
      }
      if (definition.is(has_constant))
        arguments[count - 1] = half;
      result |= compute(wave, definition, modifiers, arguments).bits << half * width;
    }
    wave.write_lane(instruction.result, lane, result, width / 16);
  });
}

} // namespace gangway::simulator::amdgpu
