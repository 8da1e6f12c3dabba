/// IEEE 754 arithmetic done with integers, so that expected values owe nothing to the host's
/// floating-point unit, on which the software device computes.
#pragma once

#include "tests/simulator/ptx/form.hpp"

namespace gangway::instructions {

enum class Rounding { nearest, to_zero, down, up };

struct RoundingName {
  const char *name;
  Rounding rounding;
};

inline constexpr RoundingName roundings[] = {{".rn", Rounding::nearest},
                                             {".rz", Rounding::to_zero},
                                             {".rm", Rounding::down},
                                             {".rp", Rounding::up}};

/// A number not yet rounded: significand * 2^exponent. A result that needs more bits than there are
/// has its lowest bit set, far below the place where it will be rounded.
struct Exact {
  enum class Kind { finite, infinite, nan };

  Kind kind = Kind::finite;
  bool negative = false;
  UnsignedWide significand = 0;
  int exponent = 0;

  bool is_nan() const { return kind == Kind::nan; }
  bool is_infinite() const { return kind == Kind::infinite; }
  bool is_zero() const { return kind == Kind::finite && significand == 0; }
};

Exact decode(Type type, Bits bits);
Exact from_integer(Wide value);
Bits encode(Type type, Exact number, Rounding rounding);

Exact negated(Exact number);
/// The rounding decides only the sign of a zero.
Exact sum(Exact left, Exact right, Rounding rounding);
Exact product(Exact left, Exact right);
Exact quotient(Exact left, Exact right);
Exact square_root(Exact number);
Exact integral(Exact number, Rounding rounding);

bool is_subnormal(Type type, Bits bits);
/// What .ftz makes of an operand.
Bits flushed(Type type, Bits bits);
double to_double(Type type, Bits bits);
Bits from_double(Type type, double value);

/// The modifiers that shape a floating-point result.
struct Modifiers {
  Rounding rounding = Rounding::nearest;
  bool flush = false;
  bool saturate = false;

  Exact operand(Type type, Bits bits) const {
    return decode(type, flush && type == f32 ? flushed(type, bits) : bits);
  }
  Expected result(Type type, Exact number) const;
};

} // namespace gangway::instructions
