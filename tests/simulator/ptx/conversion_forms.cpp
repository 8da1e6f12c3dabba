/// cvt. A register may be wider than the type that the instruction names: a source is cut to the
/// type, and a result is extended as its type's signedness says.
#include "tests/simulator/ptx/exact.hpp"

#include <algorithm>

namespace gangway::instructions {
namespace {

using In = const Operands &;

constexpr Type integers[] = {u8, u16, u32, u64, s8, s16, s32, s64};

/// As in GCC's code, bytes live in 32-bit registers.
Type register_for(Type type) { return type.bits == 8 ? Type{type.kind, 32} : type; }

void add_between_integers(Forms &forms, Type to, Type from) {
  const auto converted = [=](In in) { return to.value(static_cast<Bits>(from.value(in.a))); };
  forms.add(text("cvt", to, from), register_for(to), {register_for(from)}, converted);
  if (to.bits < 64 || from.bits < 64)
    forms.add(text("cvt", to, from, "/wide_registers"), b64, {b64}, converted);
  if (from.lowest() < to.lowest() || from.highest() > to.highest())
    forms.add(text("cvt.sat", to, from), register_for(to), {register_for(from)},
              [=](In in) { return to.clamp(from.value(in.a)); });
}

Expected to_integer(Type to, Type from, Modifiers modifiers, Bits bits) {
  const Exact number = integral(modifiers.operand(from, bits), modifiers.rounding);
  // The manual has said so since version 9.0; earlier ones claimed 0 for every type.
  if (number.is_nan())
    return from == f32 && to.bits < 64 ? 0 : to.value(to.top_bit());
  if (number.is_infinite() || number.exponent > 64)
    return number.negative ? to.lowest() : to.highest();
  const auto magnitude = static_cast<Wide>(number.significand << number.exponent);
  return to.clamp(number.negative ? -magnitude : magnitude);
}

void add_with_integer(Forms &forms, Type floating, Type integer, RoundingName mode) {
  forms.add(
      text("cvt", mode.name, floating, integer), floating, {register_for(integer)},
      [=](In in) { return encode(floating, from_integer(integer.value(in.a)), mode.rounding); });
  forms.add(text("cvt", mode.name, "i", integer, floating), register_for(integer), {floating},
            [=](In in) { return to_integer(integer, floating, {mode.rounding}, in.a); });
  if (floating == f32 && integer.bits == 32)
    forms.add(text("cvt", mode.name, "i.ftz", integer, floating), integer, {floating},
              [=](In in) { return to_integer(integer, floating, {mode.rounding, true}, in.a); });
}

void add_between_floats(Forms &forms, const std::string &rounding_name, Rounding rounding, Type to,
                        Type from) {
  const bool to_integral = rounding_name.ends_with('i');
  for (const bool flush : {false, true})
    for (const bool saturate : {false, true}) {
      if (flush && to == f64 && from == f64)
        continue;
      const Modifiers modifiers{rounding, flush, saturate};
      forms.add(text("cvt", rounding_name, flush ? ".ftz" : "", saturate ? ".sat" : "", to, from),
                to, {from}, [=](In in) {
                  const Exact number = modifiers.operand(from, in.a);
                  return modifiers.result(to, to_integral ? integral(number, rounding) : number);
                });
    }
}

} // namespace

void add_conversion_forms(Forms &forms) {
  for (const Type to : integers)
    for (const Type from : integers)
      add_between_integers(forms, to, from);
  for (const RoundingName &mode : roundings) {
    for (const Type floating : {f32, f64}) {
      for (const Type integer : integers)
        add_with_integer(forms, floating, integer, mode);
      add_between_floats(forms, text(mode.name, "i"), mode.rounding, floating, floating);
    }
    add_between_floats(forms, mode.name, mode.rounding, f32, f64);
  }
  add_between_floats(forms, "", Rounding::nearest, f64, f32);
  add_between_floats(forms, "", Rounding::nearest, f32, f32);
  forms.add("cvt.rzi.sat.s32.f64", s32, {f64},
            [](In in) { return to_integer(s32, f64, {Rounding::to_zero}, in.a); });
  forms.add("cvt.rn.sat.f32.s32", f32, {s32},
            [](In in) { return s32.value(in.a) > 0 ? 0x3f800000 : 0; });
}

} // namespace gangway::instructions
