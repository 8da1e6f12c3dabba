// Single- and double-precision arithmetic. A form that PTX allows to be approximate gives the
// correctly rounded result, or the host library's.
#include "simulator/ptx/instructions/compute.hpp"
#include "simulator/ptx/instructions/real.hpp"

#include <algorithm>

namespace gangway::simulator::ptx {
namespace {

template <class T>
T add(T a, T b) {
  return a + b;
}
template <class T>
T subtract(T a, T b) {
  return a - b;
}
template <class T>
T multiply(T a, T b) {
  return a * b;
}
template <class T>
T divide(T a, T b) {
  return a / b;
}
template <class T>
T multiply_add(T a, T b, T c) {
  return std::fma(a, b, c);
}
template <class T>
T reciprocal(T a) {
  return 1 / a;
}
template <class T>
T square_root(T a) {
  return std::sqrt(a);
}
template <class T>
T reciprocal_root(T a) {
  return static_cast<T>(1 / std::sqrt(double{a}));
}
template <class T>
T sine(T a) {
  return std::sin(a);
}
template <class T>
T cosine(T a) {
  return std::cos(a);
}
template <class T>
T power_of_two(T a) {
  return std::exp2(a);
}
template <class T>
T logarithm(T a) {
  return std::log2(a);
}
template <class T>
T hyperbolic_tangent(T a) {
  return std::tanh(a);
}

/// A NaN loses to a number, and -0 is less than +0.
template <class T>
T smaller(T a, T b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class T>
T larger(T a, T b) {
  return std::isnan(b) || a > b || (a == b && !std::signbit(a)) ? a : b;
}

template <auto function>
struct WithModifiers;

template <class T, class... Values, T (*function)(Values...)>
struct WithModifiers<function> {
  static T apply(Values... values, Modifiers modifiers) {
    return finished(rounded(modifiers, function, flushed(values, modifiers)...), modifiers);
  }
};

// These three only move bits, so that a NaN keeps its payload.
template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
template <class T>
constexpr Bits<T> sign_bit = std::bit_cast<Bits<T>>(-T{0});

template <class T>
Bits<T> absolute(T a, Modifiers modifiers) {
  return std::bit_cast<Bits<T>>(flushed(a, modifiers)) & ~sign_bit<T>;
}

template <class T>
Bits<T> negate(T a, Modifiers modifiers) {
  return std::bit_cast<Bits<T>>(flushed(a, modifiers)) ^ sign_bit<T>;
}

/// The sign comes from the first source, unlike C's function.
template <class T>
Bits<T> copy_sign(Bits<T> sign, Bits<T> magnitude) {
  return (sign & sign_bit<T>) | (magnitude & ~sign_bit<T>);
}

template <class T>
bool has_property(T a, Modifiers modifiers) {
  switch (modifiers.variant) {
  case 0: return std::isfinite(a);
  case 1: return std::isinf(a);
  case 2: return !std::isnan(a);
  case 3: return std::isnan(a);
  // PTX counts zero as normal.
  case 4: return std::isnormal(a) || a == 0;
  default: return std::fpclassify(a) == FP_SUBNORMAL;
  }
}

/// `rcp` and `rsqrt` with `.approx.ftz.f64` read and write only the upper half of a number.
template <auto function>
Bits<double> gross(Bits<double> a, Modifiers modifiers) {
  constexpr Bits<double> upper_half = ~Bits<double>{0} << 32;
  const double result = function(flushed(std::bit_cast<double>(a & upper_half), modifiers));
  return std::bit_cast<Bits<double>>(flushed(result, modifiers)) & upper_half;
}

/// Indexed by whether the type is double, and then by whether there are modifiers.
using Handlers = std::array<std::array<Handler, 2>, 2>;

template <auto single, auto twice>
constexpr Handlers arithmetic{{{compute<single>, compute<WithModifiers<single>::apply>},
                               {compute<twice>, compute<WithModifiers<twice>::apply>}}};
template <auto single, auto twice>
constexpr Handlers bitwise{{{compute<single>, compute<single>}, {compute<twice>, compute<twice>}}};

enum Allowed : unsigned { rounding = 1, saturation = 2, approximation = 4 };

struct Operation {
  std::string_view opcode;
  int sources;
  unsigned allowed;
  Handlers handlers;
};

constexpr Operation operations[] = {
    {"add", 2, rounding | saturation, arithmetic<add<float>, add<double>>},
    {"sub", 2, rounding | saturation, arithmetic<subtract<float>, subtract<double>>},
    {"mul", 2, rounding | saturation, arithmetic<multiply<float>, multiply<double>>},
    {"fma", 3, rounding | saturation, arithmetic<multiply_add<float>, multiply_add<double>>},
    {"mad", 3, rounding | saturation, arithmetic<multiply_add<float>, multiply_add<double>>},
    {"div", 2, rounding | approximation, arithmetic<divide<float>, divide<double>>},
    {"rcp", 1, rounding | approximation, arithmetic<reciprocal<float>, reciprocal<double>>},
    {"sqrt", 1, rounding | approximation, arithmetic<square_root<float>, square_root<double>>},
    {"rsqrt", 1, approximation, arithmetic<reciprocal_root<float>, reciprocal_root<double>>},
    {"sin", 1, approximation, arithmetic<sine<float>, sine<double>>},
    {"cos", 1, approximation, arithmetic<cosine<float>, cosine<double>>},
    {"ex2", 1, approximation, arithmetic<power_of_two<float>, power_of_two<double>>},
    {"lg2", 1, approximation, arithmetic<logarithm<float>, logarithm<double>>},
    {"tanh", 1, approximation, arithmetic<hyperbolic_tangent<float>, hyperbolic_tangent<double>>},
    {"min", 2, 0, arithmetic<smaller<float>, smaller<double>>},
    {"max", 2, 0, arithmetic<larger<float>, larger<double>>},
    {"abs", 1, 0, bitwise<absolute<float>, absolute<double>>},
    {"neg", 1, 0, bitwise<negate<float>, negate<double>>},
    {"copysign", 2, 0, bitwise<copy_sign<float>, copy_sign<double>>},
    {"testp", 1, 0, bitwise<has_property<float>, has_property<double>>},
};

} // namespace

bool translate_floating(Translator &translator, Statement &statement) {
  const auto *operation = std::ranges::find(operations, statement.opcode(), &Operation::opcode);
  if (operation == std::end(operations) || !statement.has_real_type())
    return false;
  const Type type = statement.take_type();
  Modifiers modifiers;
  if ((operation->allowed & rounding) != 0)
    modifiers.rounding =
        static_cast<Rounding>(statement.take_any({".rn", ".rz", ".rm", ".rp"}).value_or(0));
  const bool approximate =
      (operation->allowed & approximation) != 0 && statement.take_any({".approx", ".full"});
  modifiers.flush = (type == f32_type || approximate) && statement.take(".ftz");
  modifiers.saturate =
      type == f32_type && (operation->allowed & saturation) != 0 && statement.take(".sat");
  if (operation->opcode == "testp")
    modifiers.variant = static_cast<std::uint8_t>(statement.take_one(
        {".finite", ".infinite", ".number", ".notanumber", ".normal", ".subnormal"}));

  const bool modified =
      modifiers.rounding != Rounding::nearest || modifiers.flush || modifiers.saturate;
  Handler handler = operation->handlers[type == f64_type ? 1 : 0][modified ? 1 : 0];
  if (type == f64_type && modifiers.flush && operation->opcode == "rcp")
    handler = compute<gross<reciprocal<double>>>;
  if (type == f64_type && modifiers.flush && operation->opcode == "rsqrt")
    handler = compute<gross<reciprocal_root<double>>>;
  if (operation->sources == 1)
    emit_plain(translator, statement, handler, {type}, modifiers);
  else if (operation->sources == 2)
    emit_plain(translator, statement, handler, {type, type}, modifiers);
  else
    emit_plain(translator, statement, handler, {type, type, type}, modifiers);
  return true;
}

} // namespace gangway::simulator::ptx
