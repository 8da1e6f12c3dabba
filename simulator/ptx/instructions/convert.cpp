// Conversion between numeric types: cvt.
#include "simulator/ptx/instructions/compute.hpp"
#include "simulator/ptx/instructions/real.hpp"

#include <algorithm>
#include <limits>

namespace gangway::simulator::ptx {
namespace {

template <class To, class From>
To between_integers(From value) {
  return static_cast<To>(value);
}

/// The type in the modifiers is the result's. Its limits are not worth code for each pair of types.
template <class From>
std::uint64_t saturate(From value, Modifiers modifiers) {
  const bool is_signed = modifiers.type.is_signed();
  const __int128_t beyond = __int128_t{1} << (8 * modifiers.type.bytes - (is_signed ? 1 : 0));
  return static_cast<std::uint64_t>(
      std::clamp<__int128_t>(value, is_signed ? -beyond : 0, beyond - 1));
}

template <class T>
T to_whole_number(T value, Modifiers modifiers) {
  value = flushed(value, modifiers);
  switch (modifiers.rounding) {
  case Rounding::zero: return std::trunc(value);
  case Rounding::down: return std::floor(value);
  case Rounding::up: return std::ceil(value);
  case Rounding::nearest: break;
  }
  return std::nearbyint(value);
}

/// Always saturates. A NaN gives 0, or only the top bit if either type has 64 bits.
template <class To, class From>
To real_to_integer(From value, Modifiers modifiers) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value))
    return sizeof(To) == 8 || sizeof(From) == 8
               ? static_cast<To>(std::uint64_t{1} << (sizeof(To) * 8 - 1))
               : To{0};
  value = to_whole_number(value, modifiers);
  if (value >= std::ldexp(From{1}, Limits::digits))
    return Limits::max();
  return value <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(value);
}

/// `.ftz` applies only to the side that is single precision.
template <class To, class From>
To to_real(From value, Modifiers modifiers) {
  if constexpr (std::is_same_v<From, float>)
    value = flushed(value, modifiers);
  // The host's conversion of an unsigned 64-bit zero can give -0 when it rounds down.
  const auto convert = [](From from) { return static_cast<To>(static_cast<long double>(from)); };
  const To result =
      std::is_integral_v<From> && value == 0 ? To{0} : rounded(modifiers, convert, value);
  modifiers.flush = modifiers.flush && std::is_same_v<To, float>;
  return finished(result, modifiers);
}

template <class T>
T real_to_whole_real(T value, Modifiers modifiers) {
  return finished(to_whole_number(value, modifiers), modifiers);
}

Handler handler_for(Type to, Type from) {
  return for_number(to, [from]<class To>(To) {
    return for_number(from, []<class From>(From) -> Handler {
      if constexpr (std::is_floating_point_v<To>)
        return compute<to_real<To, From>>;
      else if constexpr (std::is_floating_point_v<From>)
        return compute<real_to_integer<To, From>>;
      else
        return compute<between_integers<To, From>>;
    });
  });
}

} // namespace

bool translate_convert(Translator &translator, Statement &statement) {
  if (statement.opcode() != "cvt")
    return false;
  const Type to = statement.take_type();
  const Type from = statement.take_type();
  if (to.is_predicate() || from.is_predicate())
    statement.unknown();

  std::optional<unsigned> whole;
  std::optional<unsigned> rounding;
  if (from.is_real() && (!to.is_real() || to == from))
    whole = statement.take_any({".rni", ".rzi", ".rmi", ".rpi"});
  else if (to.is_real())
    rounding = statement.take_any({".rn", ".rz", ".rm", ".rp"});
  if (from.is_real() && !to.is_real() && !whole)
    statement.fail("a conversion to an integer needs a rounding suffix");
  const Modifiers modifiers{.rounding = static_cast<Rounding>(whole.value_or(rounding.value_or(0))),
                            .flush = (to == f32_type || from == f32_type) && statement.take(".ftz"),
                            .saturate = statement.take(".sat"),
                            .type = to};

  Handler handler = handler_for(to, from);
  if (whole && to.is_real())
    handler = for_real(to, []<class T>(T) -> Handler { return compute<real_to_whole_real<T>>; });
  else if (modifiers.saturate && !to.is_real() && !from.is_real())
    handler = for_integer(from, []<class T>(T) -> Handler { return compute<saturate<T>>; });
  emit_plain(translator, statement, handler, {from}, modifiers);
  return true;
}

} // namespace gangway::simulator::ptx
