#include "tests/simulator/ptx/exact.hpp"

#include <algorithm>
#include <bit>

namespace gangway::instructions {
namespace {

constexpr Exact not_a_number{Exact::Kind::nan};

int fraction_bits(Type type) { return type.bits == 32 ? 23 : 52; }
/// The exponent of the smallest subnormal number.
int least_exponent(Type type) { return type.bits == 32 ? -149 : -1074; }
Bits infinity_bits(Type type) { return type.bits == 32 ? 0x7f800000 : 0x7ff0000000000000; }

int width(UnsignedWide value) {
  const auto high = static_cast<Bits>(value >> 64);
  return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(static_cast<Bits>(value));
}

/// The same number with a significand of `bits` bits.
Exact widened(Exact number, int bits) {
  const int shift = bits - width(number.significand);
  number.significand <<= shift;
  number.exponent -= shift;
  return number;
}

/// The magnitude as a multiple of 2^exponent, rounded.
UnsignedWide multiple_of(const Exact &number, int exponent, Rounding rounding) {
  if (exponent <= number.exponent)
    return number.significand << (number.exponent - exponent);
  // Significands are below 2^127, so 128 places down is as good as any greater distance.
  const int shift = std::min(exponent - number.exponent, 128);
  const UnsignedWide half = UnsignedWide{1} << (shift - 1);
  const UnsignedWide kept = number.significand / half / 2;
  const UnsignedWide lost = number.significand - kept * half * 2;
  bool away = false;
  if (rounding == Rounding::nearest)
    away = lost > half || (lost == half && kept % 2 == 1);
  else if (rounding == (number.negative ? Rounding::down : Rounding::up))
    away = lost != 0;
  return kept + (away ? 1 : 0);
}

} // namespace

Exact decode(Type type, Bits bits) {
  const bool negative = (bits & type.top_bit()) != 0;
  const Bits magnitude = bits & (type.top_bit() - 1);
  if (magnitude >= infinity_bits(type))
    return {magnitude == infinity_bits(type) ? Exact::Kind::infinite : Exact::Kind::nan, negative};
  const Bits hidden = Bits{1} << fraction_bits(type);
  const auto field = static_cast<int>(magnitude / hidden);
  if (field == 0)
    return {Exact::Kind::finite, negative, magnitude, least_exponent(type)};
  return {Exact::Kind::finite, negative, hidden + magnitude % hidden,
          least_exponent(type) + field - 1};
}

Exact from_integer(Wide value) {
  return {Exact::Kind::finite, value < 0, static_cast<UnsignedWide>(value < 0 ? -value : value), 0};
}

Bits encode(Type type, Exact number, Rounding rounding) {
  if (number.is_nan())
    return type.top_bit() - 1;
  const Bits sign = number.negative ? type.top_bit() : 0;
  if (number.is_infinite())
    return sign | infinity_bits(type);
  if (number.is_zero())
    return sign;
  const int unit = std::max(number.exponent + width(number.significand) - 1 - fraction_bits(type),
                            least_exponent(type));
  // The hidden bit, and any carry out of the rounding, add to the exponent field.
  const UnsignedWide magnitude =
      (static_cast<UnsignedWide>(unit - least_exponent(type)) << fraction_bits(type)) +
      multiple_of(number, unit, rounding);
  if (magnitude < infinity_bits(type))
    return sign | static_cast<Bits>(magnitude);
  const bool away = rounding == Rounding::nearest ||
                    rounding == (number.negative ? Rounding::down : Rounding::up);
  return sign | (infinity_bits(type) - (away ? 0 : 1));
}

Exact negated(Exact number) {
  number.negative = !number.negative;
  return number;
}

Exact sum(Exact left, Exact right, Rounding rounding) {
  const bool opposed = left.negative != right.negative;
  const Exact cancelled{Exact::Kind::finite, rounding == Rounding::down};
  if (left.is_nan() || right.is_nan() || (left.is_infinite() && right.is_infinite() && opposed))
    return not_a_number;
  if (left.is_zero() && right.is_zero() && opposed)
    return cancelled;
  if (left.is_infinite() || right.is_zero())
    return left;
  if (right.is_infinite() || left.is_zero())
    return right;
  left = widened(left, 126);
  right = widened(right, 126);
  if (std::pair(left.exponent, left.significand) < std::pair(right.exponent, right.significand))
    std::swap(left, right);
  const int shift = std::min(left.exponent - right.exponent, 127);
  UnsignedWide aligned = right.significand >> shift;
  if (aligned << shift != right.significand)
    aligned |= 1;
  left.significand = opposed ? left.significand - aligned : left.significand + aligned;
  return left.is_zero() ? cancelled : left;
}

Exact product(Exact left, Exact right) {
  const bool negative = left.negative != right.negative;
  if (left.is_nan() || right.is_nan())
    return not_a_number;
  if (left.is_infinite() || right.is_infinite())
    return left.is_zero() || right.is_zero() ? not_a_number
                                             : Exact{Exact::Kind::infinite, negative};
  return {Exact::Kind::finite, negative, left.significand * right.significand,
          left.exponent + right.exponent};
}

Exact quotient(Exact left, Exact right) {
  const bool negative = left.negative != right.negative;
  if (left.is_nan() || right.is_nan() || (left.is_infinite() && right.is_infinite()) ||
      (left.is_zero() && right.is_zero()))
    return not_a_number;
  if (left.is_infinite() || right.is_zero())
    return {Exact::Kind::infinite, negative};
  if (left.is_zero() || right.is_infinite())
    return {Exact::Kind::finite, negative};
  left = widened(left, 126);
  const UnsignedWide inexact = left.significand % right.significand != 0 ? 1 : 0;
  return {Exact::Kind::finite, negative, left.significand / right.significand | inexact,
          left.exponent - right.exponent};
}

Exact square_root(Exact number) {
  if (number.is_nan() || (number.negative && !number.is_zero()))
    return not_a_number;
  if (number.is_zero() || number.is_infinite())
    return number;
  number = widened(number, 125);
  if (number.exponent % 2 != 0)
    number = widened(number, 126);
  UnsignedWide root = 0;
  for (UnsignedWide bit = UnsignedWide{1} << 62; bit != 0; bit >>= 1)
    if ((root | bit) * (root | bit) <= number.significand)
      root |= bit;
  return {Exact::Kind::finite, false, root | (root * root != number.significand ? 1 : 0),
          number.exponent / 2};
}

Exact integral(Exact number, Rounding rounding) {
  if (number.kind != Exact::Kind::finite || number.exponent >= 0)
    return number;
  return {Exact::Kind::finite, number.negative, multiple_of(number, 0, rounding), 0};
}

bool is_subnormal(Type type, Bits bits) {
  const Bits magnitude = bits & (type.top_bit() - 1);
  return magnitude != 0 && magnitude >> fraction_bits(type) == 0;
}

Bits flushed(Type type, Bits bits) {
  return is_subnormal(type, bits) ? bits & type.top_bit() : bits;
}

double to_double(Type type, Bits bits) {
  return type.bits == 32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                         : std::bit_cast<double>(bits);
}

Bits from_double(Type type, double value) {
  return encode(type, decode(f64, std::bit_cast<Bits>(value)), Rounding::nearest);
}

Expected Modifiers::result(Type type, Exact number) const {
  if (number.is_nan())
    return saturate ? Expected(0) : any_nan;
  Bits bits = encode(type, number, rounding);
  if (flush && type == f32) {
    // The manual does not say whether a result is found to be subnormal before rounding or after.
    if (is_subnormal(type, encode(type, number, Rounding::to_zero)) && !is_subnormal(type, bits))
      return unspecified;
    bits = flushed(type, bits);
  }
  if (!saturate)
    return bits;
  // Nor does it say whether -0 lies in [0, 1].
  if (bits == type.top_bit())
    return Expected(Expected::Kind::near, 0, 0);
  return number.negative ? 0 : std::min(bits, from_double(type, 1));
}

} // namespace gangway::instructions
