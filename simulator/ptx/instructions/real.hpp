/// What the rounding, `.ftz` and `.sat` suffixes do.
#pragma once

#include "simulator/ptx/code.hpp"

#include <cfenv>
#include <cmath>

namespace gangway::simulator::ptx {

template <class T>
T flushed(T value, Modifiers modifiers) {
  if constexpr (std::is_floating_point_v<T>)
    if (modifiers.flush && std::fpclassify(value) == FP_SUBNORMAL)
      return std::copysign(T{0}, value);
  return value;
}

/// Saturation clamps to the range from 0 to 1, and takes NaN to 0.
template <class T>
T finished(T value, Modifiers modifiers) {
  value = flushed(value, modifiers);
  if (!modifiers.saturate)
    return value;
  return value > 0 ? std::min(value, T{1}) : T{0};
}

/// Applies `operation` in the instruction's rounding mode.
template <class Operation, class... Values>
auto rounded(Modifiers modifiers, Operation operation, Values... values) {
  if (modifiers.rounding == Rounding::nearest)
    return operation(values...);
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  // The compiler does not know that arithmetic depends on the mode, and would move it past the
  // calls that set it; it can't move accesses to volatile objects.
  const auto pinned = [](auto value) {
    const volatile auto copy = value;
    return copy;
  };
  std::fesetround(modes[static_cast<int>(modifiers.rounding)]);
  const auto result = pinned(operation(pinned(values)...));
  std::fesetround(FE_TONEAREST);
  return result;
}

} // namespace gangway::simulator::ptx
