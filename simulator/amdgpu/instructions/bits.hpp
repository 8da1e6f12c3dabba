/// Integer operations that the scalar and the vector unit have in common.
#pragma once

#include "simulator/amdgpu/instructions/signature.hpp"

namespace gangway::simulator::amdgpu {

template <typename Integer>
inline constexpr unsigned bits_in = 8 * sizeof(Integer);

/// Shifts use only as many bits of the count as they need.
template <typename Integer>
Integer shifted_left(Integer value, U32 count) {
  return static_cast<Integer>(value << count % bits_in<Integer>);
}
template <typename Integer>
Integer shifted_right(Integer value, U32 count) {
  return static_cast<Integer>(value >> count % bits_in<Integer>);
}

/// `width` bits from `first` on, extended as the type is.
template <typename Integer>
Integer extract(Integer value, U32 first, U32 width) {
  const Integer rest = shifted_right(value, first);
  if (width == 0 || width >= bits_in<Integer>)
    return width == 0 ? 0 : rest;
  return shifted_right(shifted_left(rest, bits_in<Integer> - width), bits_in<Integer> - width);
}

template <typename Integer>
Integer field_mask(U32 width, U32 first) {
  return shifted_left<Integer>(shifted_left<Integer>(1, width) - 1, first);
}

template <typename Integer>
Integer reversed(Integer value) {
  Integer result = 0;
  for (unsigned bit = 0; bit < bits_in<Integer>; ++bit)
    result = result << 1 | (value >> bit & 1);
  return result;
}

/// The searches give -1 if they find nothing.
template <typename Integer>
I32 lowest_one(Integer value) {
  return value == 0 ? -1 : std::countr_zero(value);
}
template <typename Integer>
I32 zeros_before_one(Integer value) {
  return value == 0 ? -1 : std::countl_zero(value);
}
template <typename Integer>
I32 copies_of_sign(Integer value) {
  return zeros_before_one(static_cast<std::make_unsigned_t<Integer>>(value < 0 ? ~value : value));
}

/// Adds in 32-bit steps, which the host's vector unit can take.
inline Flagged<U32> add_with_carry(U32 left, U32 right, Carry carry) {
  const U32 sum = left + right + static_cast<U32>(carry);
  return {sum, ((left & right) | ((left | right) & ~sum)) >> 31};
}
inline Flagged<U32> subtract_with_borrow(U32 left, U32 right, Carry borrow) {
  const U32 difference = left - right - static_cast<U32>(borrow);
  return {difference, ((~left & right) | ((~left | right) & difference)) >> 31};
}

inline U32 high_product(U32 left, U32 right) { return static_cast<U32>(U64{left} * right >> 32); }
inline I32 high_product(I32 left, I32 right) { return static_cast<I32>(I64{left} * right >> 32); }

/// A comparison is the set of relations for which it holds. Vector comparisons are numbered so.
enum Relation : U32 { less = 1, equal = 2, greater = 4, unordered = 8 };

template <typename Value>
bool is_related(Value left, Value right, U32 relations) {
  // Masks, so that there is no branch.
  const U32 is_less = -static_cast<U32>(left < right);
  const U32 is_equal = -static_cast<U32>(left == right);
  const U32 is_greater =
      std::is_integral_v<Value> ? ~(is_less | is_equal) : -static_cast<U32>(left > right);
  return (relations & ((is_less & less) | (is_equal & equal) | (is_greater & greater) |
                       (~(is_less | is_equal | is_greater) & unordered))) != 0;
}

} // namespace gangway::simulator::amdgpu
