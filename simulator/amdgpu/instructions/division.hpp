/// The steps around Newton's iteration that make a division correctly rounded.
///
/// AMD's pseudocode for them does not give correct quotients at the ends of the range: it scales up
/// a denominator that is already huge, scales back by another power than it scaled by and always
/// upwards, and looks for overflow in the denominator. These follow its cases and its stated
/// purpose.
#pragma once

#include "simulator/amdgpu/instructions/real.hpp"

namespace gangway::simulator::amdgpu {

template <typename Real>
inline constexpr int division_scale = sizeof(Real) == 4 ? 64 : 128;

/// Scales `value`, the numerator or the denominator, so that no step meets a denormal. The flag is
/// set if only one of the two is scaled, and so the quotient must be scaled back.
template <typename Real>
Flagged<Real> scale_for_division(Real value, Real denominator, Real numerator) {
  using Limits = std::numeric_limits<Real>;
  constexpr int scale = division_scale<Real>;
  if (numerator == 0 || denominator == 0)
    return {Limits::quiet_NaN(), false};
  const auto scale_only = [&](Real chosen, int exponent) {
    return Flagged<Real>{value == chosen ? std::ldexp(value, exponent) : value, true};
  };
  if (exponent_of(numerator) - exponent_of(denominator) >= (sizeof(Real) == 4 ? 96 : 768))
    return scale_only(denominator, scale);
  if (exponent_of(denominator) == 0)
    return {std::ldexp(value, scale), false};
  const bool quotient_is_tiny = std::fabs(static_cast<long double>(numerator)) <
                                std::fabs(static_cast<long double>(denominator)) * Limits::min();
  if (std::fabs(denominator) > 1 / Limits::min())
    return quotient_is_tiny ? scale_only(denominator, -scale)
                            : Flagged<Real>{std::ldexp(value, -scale), false};
  if (quotient_is_tiny)
    return scale_only(numerator, scale);
  return {exponent_of(numerator) <= (sizeof(Real) == 4 ? 23 : 53) ? std::ldexp(value, scale)
                                                                  : value,
          false};
}

/// The last step. A quotient that was scaled is still far from 1, on the side where it belongs.
template <typename Real>
Real finish_division(Real error, Real reciprocal, Real quotient, bool scales_back) {
  const Real sum = std::fma(error, reciprocal, quotient);
  if (!scales_back)
    return sum;
  if (std::fabs(quotient) >= 2)
    return std::ldexp(sum, division_scale<Real>);
  // A denormal result must be rounded only once, so the sum is nudged towards its exact value.
  long double wide = sum;
  const long double lost = std::fma(static_cast<long double>(error),
                                    static_cast<long double>(reciprocal), quotient - wide);
  if (lost != 0 && std::isfinite(sum))
    wide = std::nextafter(wide, std::copysign(HUGE_VALL, lost));
  return static_cast<Real>(std::ldexp(wide, -division_scale<Real>));
}

/// Gives the quotient its sign, and deals with what the iteration can't.
template <typename Real>
Real fix_quotient(Real quotient, Real denominator, Real numerator) {
  using Limits = std::numeric_limits<Real>;
  if (std::isnan(numerator) || std::isnan(denominator))
    return quieted(std::isnan(numerator) ? numerator : denominator);
  if ((numerator == 0 && denominator == 0) || (std::isinf(numerator) && std::isinf(denominator)))
    return -Limits::quiet_NaN();
  const Real sign = std::signbit(numerator) == std::signbit(denominator) ? 1 : -1;
  if (denominator == 0 || std::isinf(numerator))
    return sign * Limits::infinity();
  if (numerator == 0 || std::isinf(denominator))
    return sign * 0;
  // The host underflows and overflows as the rounding mode says.
  if (exponent_of(numerator) - exponent_of(denominator) < (sizeof(Real) == 4 ? -150 : -1075))
    return sign * Limits::min() * Limits::min();
  if (!std::isfinite(quotient))
    return sign * Limits::max() * 2;
  return std::copysign(quotient, sign);
}

} // namespace gangway::simulator::amdgpu
