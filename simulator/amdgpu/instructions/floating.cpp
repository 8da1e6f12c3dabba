// The vector unit's floating-point arithmetic and conversions. Where the hardware approximates,
// these are as exact as the host's library.
#include "simulator/amdgpu/instructions/division.hpp"
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/amdgpu/instructions/vector.hpp"

#include <algorithm>
#include <numbers>

namespace gangway::simulator::amdgpu {
namespace {

/// A quiet NaN counts as missing, and -0 as less than +0.
template <bool is_maximum, typename Real>
Real extreme(Real left, Real right) {
  if (std::isunordered(left, right)) [[unlikely]] {
    if (is_signalling(left) || is_signalling(right))
      return quieted(is_signalling(left) ? left : right);
    return std::isnan(left) ? right : left;
  }
  const bool left_is_less = left == right ? std::signbit(left) : left < right;
  return left_is_less == is_maximum ? right : left;
}

template <bool is_maximum>
float extreme(float first, float second, float third) {
  return extreme<is_maximum>(extreme<is_maximum>(first, second), third);
}

float median(float first, float second, float third) {
  if (std::isnan(first) || std::isnan(second) || std::isnan(third))
    return extreme<false>(first, second, third);
  const float largest = extreme<true>(first, second, third);
  if (largest == first)
    return extreme<true>(second, third);
  return extreme<true>(first, largest == second ? third : second);
}

/// Truncates and saturates; a NaN gives 0.
template <typename Integer>
Integer to_integer(double value) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(value)
             ? 0
             : static_cast<Integer>(std::clamp<double>(value, Limits::min(), Limits::max()));
}

template <typename Real>
Real round_to_even(Real value) {
  const Real away = std::round(value);
  return std::fabs(value - std::trunc(value)) == Real{0.5} ? 2 * std::round(value / 2) : away;
}

/// Always below 1.
template <typename Real>
Real fraction(Real value) {
  const Real rest = value - std::floor(value);
  return rest >= 1 ? std::nextafter(Real{1}, Real{0}) : rest;
}

/// Rounds twice, and flushes denormals in any mode.
float multiply_then_add(float left, float right, float addend) {
  return flushed(flushed(flushed(left) * flushed(right)) + flushed(addend));
}

/// The angle is in turns. Its whole quarters are taken off first, so that they give exact results.
float sine(float turns, int extra_quarters) {
  if (!std::isfinite(turns))
    return turns - turns;
  if (turns == 0 && extra_quarters == 0)
    return turns;
  const double quarters = 4 * std::fmod(double{turns}, 1);
  const double whole = std::round(quarters);
  const double angle = (quarters - whole) * std::numbers::pi / 2;
  const int quadrant = (static_cast<int>(whole) + extra_quarters) & 3;
  const double value = quadrant % 2 == 0 ? std::sin(angle) : std::cos(angle);
  return value == 0 ? 0 : static_cast<float>(quadrant < 2 ? value : -value);
}

/// 53 bits of 2 / pi, from where they matter for reducing `angle`.
double segment_of_two_over_pi(double angle, U32 segment) {
  // The first 1201 bits after the point.
  static constexpr U64 digits[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};
  const int exponent = exponent_of(angle);
  const int first = static_cast<int>(segment % 32) * 53 + std::max(exponent - 1077, 0);
  U64 bits = 0;
  for (int bit = first; bit < first + 53; ++bit)
    bits =
        bits << 1 | (bit / 64 < std::ssize(digits) ? digits[bit / 64] >> (63 - bit % 64) & 1 : 0);
  return std::ldexp(static_cast<double>(bits), (exponent >= 1968 ? 128 : 0) - 53 - first);
}

template <typename Real>
void define_for_type(InstructionSet &set, const std::string &type) {
  const auto add = [&](const char *stem, const Definition &definition, unsigned traits = 0) {
    set.add(stem + type, definition, traits);
  };
  const auto sum = [](Real a, Real b) { return a + b; };
  const auto product = [](Real a, Real b) { return a * b; };
  const auto fused = [](Real a, Real b, Real c) { return std::fma(a, b, c); };
  add("v_add", fast(sum));
  add("v_mul", fast(product));
  add("v_fma", fast(fused));
  add("v_fmac", fast(fused), accumulates);
  if constexpr (sizeof(Real) == 4) {
    add("v_pk_add", packed(sum));
    add("v_pk_mul", packed(product));
    add("v_pk_fma", packed(fused));
  }
  add("v_min", fast([](Real a, Real b) { return extreme<false>(a, b); }));
  add("v_max", fast([](Real a, Real b) { return extreme<true>(a, b); }));
  add("v_trunc", plain([](Real a) { return quieted(std::trunc(a)); }));
  add("v_floor", plain([](Real a) { return quieted(std::floor(a)); }));
  add("v_ceil", plain([](Real a) { return quieted(std::ceil(a)); }));
  add("v_rndne", plain([](Real a) { return quieted(round_to_even(a)); }));
  add("v_fract", plain([](Real a) { return fraction(a); }));
  add("v_ldexp", plain([](Real a, I32 exponent) { return std::ldexp(a, exponent); }));
  add("v_frexp_mant", plain([](Real a) {
        int exponent = 0;
        return std::frexp(a, &exponent);
      }));
  add("v_frexp_exp_i32",
      plain([](Real a) { return std::isfinite(a) && a != 0 ? std::ilogb(a) + 1 : 0; }));

  add("v_div_scale", plain([](Real a, Real b, Real c) { return scale_for_division(a, b, c); }));
  add("v_div_fmas",
      plain([](Real a, Real b, Real c, bool vcc) { return finish_division(a, b, c, vcc); }),
      reads_vcc | examines_bits);
  add("v_div_fixup", plain([](Real a, Real b, Real c) { return fix_quotient(a, b, c); }));

  add("v_cvt_i32", fast([](Real a) { return to_integer<I32>(a); }));
  add("v_cvt_u32", plain([](Real a) { return to_integer<U32>(a); }));
  set.add("v_cvt" + type + "_i32", fast([](I32 a) { return static_cast<Real>(a); }));
  // By way of a signed type, since some conversions of an unsigned 0 give -0 when rounding down.
  set.add("v_cvt" + type + "_u32", plain([](U32 a) { return static_cast<Real>(I64{a}); }));
}

/// In single precision, these flush denormals in any mode.
void define_approximations(InstructionSet &set) {
  const Definition reciprocal = plain([](float a) { return flushed(1 / flushed(a)); });
  set.add("v_rcp_f32", reciprocal);
  set.add("v_rcp_iflag_f32", reciprocal);
  set.add("v_sqrt_f32", plain([](float a) { return std::sqrt(flushed(a)); }));
  set.add("v_rsq_f32",
          plain([](float a) { return static_cast<float>(1 / std::sqrt(double{flushed(a)})); }));
  set.add("v_exp_f32", plain([](float a) { return flushed(std::exp2(a)); }));
  set.add("v_log_f32", plain([](float a) {
            return flushed(a) < 0 ? -std::numeric_limits<float>::quiet_NaN()
                                  : std::log2(flushed(a));
          }));
  set.add("v_sin_f32", plain([](float a) { return sine(a, 0); }));
  set.add("v_cos_f32", plain([](float a) { return sine(a, 1); }));
  set.add("v_rcp_f64", plain([](double a) { return 1 / a; }));
  set.add("v_sqrt_f64", plain([](double a) { return std::sqrt(a); }));
  set.add("v_rsq_f64", plain([](double a) { return 1 / std::sqrt(a); }));
}

void define_single_precision(InstructionSet &set) {
  set.add("v_sub_f32", fast([](float a, float b) { return a - b; }));
  set.add("v_subrev_f32", fast([](float a, float b) { return b - a; }));
  const Definition unfused =
      plain([](float a, float b, float c) { return multiply_then_add(a, b, c); });
  for (const char *name : {"v_mad_f32", "v_madak_f32", "v_madmk_f32"})
    set.add(name, unfused);
  set.add("v_mac_f32", unfused, accumulates);
  set.add("v_min3_f32", plain([](float a, float b, float c) { return extreme<false>(a, b, c); }));
  set.add("v_max3_f32", plain([](float a, float b, float c) { return extreme<true>(a, b, c); }));
  set.add("v_med3_f32", plain([](float a, float b, float c) { return median(a, b, c); }));
  set.add("v_cvt_flr_i32_f32", plain([](float a) { return to_integer<I32>(std::floor(a)); }));
  set.add("v_cvt_rpi_i32_f32", plain([](float a) { return to_integer<I32>(std::floor(a + 0.5)); }));
  const Definition from_byte =
      plain([](U32 a, U32 byte) { return static_cast<float>(a >> 8 * byte & 0xff); });
  for (U32 byte = 0; byte < 4; ++byte)
    set.add("v_cvt_f32_ubyte" + std::to_string(byte), from_byte, has_constant, byte);
}

} // namespace

void define_floating(InstructionSet &set) {
  define_for_type<float>(set, "_f32");
  define_for_type<double>(set, "_f64");
  define_approximations(set);
  define_single_precision(set);
  set.add("v_cvt_f32_f64", fast([](double a) { return static_cast<float>(a); }));
  set.add("v_cvt_f64_f32", fast([](float a) { return double{a}; }));
  set.add("v_trig_preop_f64",
          plain([](double a, U32 segment) { return segment_of_two_over_pi(a, segment); }));
}

} // namespace gangway::simulator::amdgpu
