/// An operation is written as a lambda on one lane's values. Its operands' types, and so how they
/// are decoded, read and written, follow from the lambda's signature.
#pragma once

#include "simulator/amdgpu/definition.hpp"

#include <utility>

namespace gangway::simulator::amdgpu {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;
using I16 = std::int16_t;
using I32 = std::int32_t;
using I64 = std::int64_t;

enum class LaneNumber : unsigned {};
/// A flag as a source, 0 or 1. Arithmetic on a `bool` would keep g++ from vectorising a loop.
enum class Carry : U32 { none };

/// A result with a carry, or with the new value of SCC.
template <typename Value>
struct Flagged {
  Value value;
  U32 flag; ///< 0 or 1
};

template <typename Value>
inline constexpr Type type_of = sizeof(Value) == 2 ? Type::b16 : Type::b32;
template <>
inline constexpr Type type_of<U64> = Type::b64;
template <>
inline constexpr Type type_of<I64> = Type::i64;
template <>
inline constexpr Type type_of<float> = Type::f32;
template <>
inline constexpr Type type_of<double> = Type::f64;
template <>
inline constexpr Type type_of<bool> = Type::flag;
template <>
inline constexpr Type type_of<Carry> = Type::flag;
template <>
inline constexpr Type type_of<LaneNumber> = Type::lane_number;
template <typename Value>
inline constexpr Type type_of<Flagged<Value>> = type_of<Value>;

template <typename Result>
inline constexpr bool has_flag = std::is_same_v<Result, bool>;
template <typename Value>
inline constexpr bool has_flag<Flagged<Value>> = true;

template <typename Value>
Value from_bits(U64 bits) {
  if constexpr (std::is_same_v<Value, float>)
    return std::bit_cast<float>(static_cast<U32>(bits));
  else if constexpr (std::is_same_v<Value, double>)
    return std::bit_cast<double>(bits);
  else
    return static_cast<Value>(bits);
}

/// A 16-bit result clears the upper half of its register.
template <typename Value>
U64 to_bits(Value value) {
  if constexpr (std::is_same_v<Value, float>)
    return std::bit_cast<U32>(value);
  else if constexpr (std::is_same_v<Value, double>)
    return std::bit_cast<U64>(value);
  else
    return static_cast<std::make_unsigned_t<Value>>(value);
}

inline Outcome outcome_of(bool flag) { return {0, flag}; }
template <typename Value>
Outcome outcome_of(Value value) {
  return {to_bits(value)};
}
template <typename Value>
Outcome outcome_of(Flagged<Value> result) {
  return {to_bits(result.value), result.flag};
}

template <typename Operation, typename Call = decltype(&Operation::operator())>
struct Signature;

template <typename Operation, typename Result, typename... Sources>
struct Signature<Operation, Result (Operation::*)(Sources...) const> {
  static constexpr std::array<Type, 4> sources{type_of<Sources>...};
  static constexpr Type result = type_of<Result> == Type::flag ? Type::none : type_of<Result>;
  static constexpr bool has_flag_result = has_flag<Result>;
  static constexpr bool uses_reals = (is_real(type_of<Sources>) || ... || is_real(result));

  [[gnu::always_inline]] static Outcome apply(U64 first, U64 second, U64 third, U64 fourth) {
    const U64 bits[] = {first, second, third, fourth};
    return apply_to(bits, std::index_sequence_for<Sources...>{});
  }
  static Outcome compute(const Arguments &bits) {
    return apply(bits[0], bits[1], bits[2], bits[3]);
  }
  static constexpr Definition define(void (*translate)(Translation &), Handler run) {
    return {translate, run, compute, result, has_flag_result, sources};
  }

private:
  template <std::size_t... index>
  [[gnu::always_inline]] static Outcome apply_to(const U64 *bits, std::index_sequence<index...>) {
    return outcome_of(Operation{}(from_bits<Sources>(bits[index])...));
  }
};

} // namespace gangway::simulator::amdgpu
