/// The parts of floating-point numbers.
#pragma once

#include "simulator/amdgpu/instructions/signature.hpp"

#include <cmath>
#include <limits>

namespace gangway::simulator::amdgpu {

template <typename Real>
inline constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;
template <typename Real>
inline constexpr U64 quiet_bit = U64{1} << (fraction_bits<Real> - 1);

/// The exponent's field, with its bias.
template <typename Real>
int exponent_of(Real value) {
  return static_cast<int>(to_bits(std::fabs(value)) >> fraction_bits<Real>);
}

template <typename Real>
bool is_signalling(Real value) {
  return std::isnan(value) && (to_bits(value) & quiet_bit<Real>) == 0;
}

template <typename Real>
Real quieted(Real value) {
  return std::isnan(value) ? from_bits<Real>(to_bits(value) | quiet_bit<Real>) : value;
}

template <typename Real>
Real flushed(Real value) {
  return exponent_of(value) == 0 ? std::copysign(Real{0}, value) : value;
}

} // namespace gangway::simulator::amdgpu
