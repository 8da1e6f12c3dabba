/// Floating-point arithmetic: correctly rounded, and approximate.
#include "tests/simulator/ptx/exact.hpp"

#include <cmath>
#include <numbers>

namespace gangway::instructions {
namespace {

using In = const Operands &;

struct Operation {
  const char *opcode;
  std::size_t inputs;
  bool rounding_optional;
  bool saturates;
  Exact (*compute)(Exact a, Exact b, Exact c, Rounding rounding);
};

Exact fused(Exact a, Exact b, Exact c, Rounding rounding) {
  return sum(product(a, b), c, rounding);
}

constexpr Operation operations[] = {
    {"add", 2, true, true, [](Exact a, Exact b, Exact, Rounding r) { return sum(a, b, r); }},
    {"sub", 2, true, true,
     [](Exact a, Exact b, Exact, Rounding r) { return sum(a, negated(b), r); }},
    {"mul", 2, true, true, [](Exact a, Exact b, Exact, Rounding) { return product(a, b); }},
    {"fma", 3, false, true, fused},
    {"mad", 3, false, true, fused},
    {"div", 2, false, false, [](Exact a, Exact b, Exact, Rounding) { return quotient(a, b); }},
    {"rcp", 1, false, false,
     [](Exact a, Exact, Exact, Rounding) { return quotient(from_integer(1), a); }},
    {"sqrt", 1, false, false, [](Exact a, Exact, Exact, Rounding) { return square_root(a); }}};

/// Products less their own rounded value: zero unless the operation is fused.
std::vector<Case> rounding_errors(Type type) {
  std::vector<Case> cases;
  for (const double factor : {0.1, 1.0 / 3, -1.7, 1e10 / 7}) {
    const Bits a = from_double(type, factor);
    const Exact square = product(decode(type, a), decode(type, a));
    cases.push_back({a, a, encode(type, negated(square), Rounding::nearest)});
  }
  return cases;
}

void add_rounded(Forms &forms, const Operation &operation, Type type, const char *rounding_name,
                 Modifiers modifiers) {
  Form &form = forms.add(
      text(operation.opcode, rounding_name, modifiers.flush ? ".ftz" : "",
           modifiers.saturate ? ".sat" : "", type),
      type, std::vector(operation.inputs, type), [=](In in) {
        return modifiers.result(
            type, operation.compute(modifiers.operand(type, in.a), modifiers.operand(type, in.b),
                                    modifiers.operand(type, in.c), modifiers.rounding));
      });
  if (operation.inputs == 3)
    form.extra_cases = rounding_errors(type);
}

void add_rounded(Forms &forms, const Operation &operation) {
  std::vector<RoundingName> modes(std::begin(roundings), std::end(roundings));
  if (operation.rounding_optional)
    modes.push_back({"", Rounding::nearest});
  for (const auto &[name, rounding] : modes) {
    add_rounded(forms, operation, f64, name, {rounding});
    for (const bool flush : {false, true}) {
      add_rounded(forms, operation, f32, name, {rounding, flush});
      if (operation.saturates)
        add_rounded(forms, operation, f32, name, {rounding, flush, true});
    }
  }
}

void add_unrounded(Forms &forms, Type type, bool flush) {
  const std::string suffix = text(flush ? ".ftz" : "", type);
  const auto operand = [=](Bits bits) { return flush ? flushed(type, bits) : bits; };
  const auto is_nan = [=](Bits bits) { return decode(type, bits).is_nan(); };
  forms.add("abs" + suffix, type, {type}, [=](In in) {
    return is_nan(in.a) ? any_nan : Expected(operand(in.a) & ~type.top_bit());
  });
  forms.add("neg" + suffix, type, {type}, [=](In in) {
    return is_nan(in.a) ? any_nan : Expected(operand(in.a) ^ type.top_bit());
  });
  // A NaN gives way to a number, and -0 is less than +0.
  const auto rank = [=](Bits bits) {
    return (bits & type.top_bit()) != 0 ? -Wide{bits ^ type.top_bit()} - 1 : Wide{bits};
  };
  for (const bool least : {true, false})
    forms.add((least ? "min" : "max") + suffix, type, {type, type}, [=](In in) -> Expected {
      const Bits a = operand(in.a);
      const Bits b = operand(in.b);
      if (is_nan(a))
        return is_nan(b) ? any_nan : Expected(b);
      return is_nan(b) || (rank(a) < rank(b)) == least ? a : b;
    });
  if (!flush)
    forms.add("copysign" + suffix, type, {type, type}, [=](In in) {
      return is_nan(in.b) ? any_nan : Expected((in.a & type.top_bit()) | (in.b & ~type.top_bit()));
    });
}

/// An approximation, with the error that the manual allows at operands a and b and true result y.
/// A negative error means that it promises nothing there.
struct Approximation {
  const char *opcode;
  std::size_t inputs;
  long double (*function)(long double a, long double b);
  double (*error)(double a, double b, double y);
};

/// Units in the last place are counted from the correctly rounded result, hence the half.
double units(double count, double y) {
  return (count + 0.5) * std::ldexp(1, std::max(std::ilogb(y), -126) - 23);
}

double circular_error(double a, double, double) {
  if (std::abs(a) > 100 * std::numbers::pi)
    return -1;
  return std::exp2(std::abs(a) > 2 * std::numbers::pi ? -14.7 : -20.5);
}

using Real = long double;

constexpr Approximation approximations[] = {
    {"rcp.approx", 1, [](Real a, Real) { return 1 / a; },
     [](double, double, double y) { return units(1, y); }},
    {"sqrt.approx", 1, [](Real a, Real) { return std::sqrt(a); },
     [](double, double, double y) { return y * 0x1p-23; }},
    {"rsqrt.approx", 1, [](Real a, Real) { return 1 / std::sqrt(a); },
     [](double, double, double y) { return y * std::exp2(-22.9); }},
    {"sin.approx", 1, [](Real a, Real) { return std::sin(a); }, circular_error},
    {"cos.approx", 1, [](Real a, Real) { return std::cos(a); }, circular_error},
    {"lg2.approx", 1, [](Real a, Real) { return std::log2(a); },
     [](double a, double, double y) { return 0x1p-22 * (a > 0.5 && a < 2 ? 1 : std::abs(y)); }},
    {"ex2.approx", 1, [](Real a, Real) { return std::exp2(a); },
     [](double, double, double y) { return units(2, y); }},
    {"tanh.approx", 1, [](Real a, Real) { return std::tanh(a); },
     [](double, double, double y) { return std::abs(y) * 0x1p-11; }},
    {"div.full", 2, [](Real a, Real b) { return a / b; },
     [](double, double, double y) { return units(2, y); }},
    {"div.approx", 2, [](Real a, Real b) { return a / b; },
     [](double, double, double y) { return units(2, y); }}};

Expected approximately(const Approximation &approximation, bool flush, In in) {
  const double a = to_double(f32, flush ? flushed(f32, in.a) : in.a);
  const double b = to_double(f32, flush ? flushed(f32, in.b) : in.b);
  if (std::string(approximation.opcode) == "div.approx" &&
      (std::abs(b) < 0x1p-126 || std::abs(b) > 0x1p126))
    return unspecified;
  const auto y = static_cast<double>(approximation.function(a, b));
  // The tables of special cases list zeros, infinities, NaNs and negative normal numbers.
  if (std::isnan(y))
    return is_subnormal(f32, in.a) && !flush ? unspecified : any_nan;
  if (a == 0 || std::isinf(a))
    return from_double(f32, y);
  // At the ends of the range, a small error decides between a number and zero or infinity.
  if (std::abs(y) >= 0x1p129)
    return from_double(f32, y);
  if (std::abs(y) > 0x1.fffff0p127)
    return unspecified;
  const double error = approximation.error(a, b, y);
  if (error < 0)
    return unspecified;
  if (flush && std::abs(y) - error < 0x1p-126)
    return std::abs(y) + error < 0x1p-126 ? Expected(Expected::Kind::near, 0, 0)
                                          : Expected(Expected::Kind::near, y, error + 0x1p-126);
  return Expected(Expected::Kind::near, y, error);
}

} // namespace

void add_floating_forms(Forms &forms) {
  for (const Operation &operation : operations)
    add_rounded(forms, operation);
  add_unrounded(forms, f32, false);
  add_unrounded(forms, f32, true);
  add_unrounded(forms, f64, false);
  // First guesses, which NVIDIA's library refines. With .ftz they look at only the upper half.
  for (const std::string name : {"rcp.approx.ftz.f64", "rsqrt.approx.f64", "rsqrt.approx.ftz.f64"})
    forms.add(name, f64, {f64}, [name](In in) -> Expected {
      const Real a = to_double(f64, name.contains(".ftz") ? flushed(f64, in.a >> 32 << 32) : in.a);
      const auto y = static_cast<double>(1 / (name.starts_with("rcp") ? a : std::sqrt(a)));
      if (is_subnormal(f64, in.a) && std::signbit(a) && name.starts_with("rsqrt"))
        return unspecified;
      if (std::isnan(y))
        return any_nan;
      if (a == 0 || std::isinf(a))
        return from_double(f64, y);
      return Expected(Expected::Kind::near, y, std::abs(y) * 0x1p-18 + 0x1p-1022);
    });
  for (const std::string name : {"rcp.approx.ftz.f64", "rsqrt.approx.ftz.f64"})
    forms.add(
        name + "/lower_half_is_zero", b32, {f64}, [](In) { return 0; },
        name + " %w0, %a;cvt.u32.u64 %d, %w0;");
  for (const Approximation &approximation : approximations)
    for (const bool flush : {false, true})
      if (!flush || std::string(approximation.opcode) != "tanh.approx")
        forms.add(text(approximation.opcode, flush ? ".ftz" : "", f32), f32,
                  std::vector(approximation.inputs, f32),
                  [=](In in) { return approximately(approximation, flush, in); });
}

} // namespace gangway::instructions
