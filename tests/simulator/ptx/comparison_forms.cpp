/// setp, set and testp.
#include "tests/simulator/ptx/exact.hpp"

#include <string_view>

namespace gangway::instructions {
namespace {

using In = const Operands &;

constexpr const char *ignores_guard = "it changes the result in lanes whose guard is false";

struct Comparison {
  const char *name;
  /// The outcomes that make it true: less, equal, greater, and ? for unordered.
  std::string_view true_for;
  /// The kinds of type that have it.
  std::string_view kinds;
};

constexpr Comparison comparisons[] = {
    {".eq", "=", "busf"}, {".ne", "<>", "busf"}, {".lt", "<", "usf"}, {".le", "<=", "usf"},
    {".gt", ">", "usf"},  {".ge", ">=", "usf"},  {".lo", "<", "u"},   {".ls", "<=", "u"},
    {".hi", ">", "u"},    {".hs", ">=", "u"},    {".equ", "=?", "f"}, {".neu", "<>?", "f"},
    {".ltu", "<?", "f"},  {".leu", "<=?", "f"},  {".gtu", ">?", "f"}, {".geu", ">=?", "f"},
    {".num", "<=>", "f"}, {".nan", "?", "f"}};

/// An integer that is ordered as the operand is.
Wide rank(Type type, Bits bits) {
  if (type.kind != 'f')
    return type.value(bits);
  return (bits & type.top_bit()) != 0 ? -Wide{bits ^ type.top_bit()} : Wide{bits};
}

char outcome(Type type, Bits a, Bits b) {
  if (type.kind == 'f' && (decode(type, a).is_nan() || decode(type, b).is_nan()))
    return '?';
  if (rank(type, a) == rank(type, b))
    return '=';
  return rank(type, a) < rank(type, b) ? '<' : '>';
}

void add_comparison(Forms &forms, const Comparison &comparison, Type type) {
  const auto holds = [=](In in) { return comparison.true_for.contains(outcome(type, in.a, in.b)); };
  forms.add(text("setp", comparison.name, type), pred, {type, type}, holds);
  // GCC writes the result's type before the comparison, where the manual has it after.
  Form &set = forms.add(text("set.u32", comparison.name, type), u32, {type, type},
                        [=](In in) { return holds(in) ? -1 : 0; });
  if (type.bits == 16)
    set.fault_when_masked = ignores_guard;
  if (type != f32)
    return;
  forms
      .add(text("setp", comparison.name, ".ftz.f32"), pred, {type, type},
           [=](In in) { return holds({flushed(type, in.a), flushed(type, in.b)}); })
      .fault_when_masked = "inside a branch it may lose .ftz";
}

void add_rarer_spellings(Forms &forms) {
  const auto less = [](In in) { return s32.value(in.a) < s32.value(in.b); };
  forms.add("set.lt.s32.s32", s32, {s32, s32}, [=](In in) { return less(in) ? -1 : 0; });
  forms.add("set.lt.f32.s32", f32, {s32, s32}, [=](In in) { return less(in) ? 0x3f800000 : 0; })
      .fault_when_masked = ignores_guard;
  forms.add("set.gt.u32.f64", u32, {f64, f64},
            [](In in) { return outcome(f64, in.a, in.b) == '>' ? -1 : 0; });
}

void add_tests(Forms &forms, Type type) {
  const auto test = [&](const char *name, bool (*holds)(Exact number, bool subnormal)) {
    forms
        .add(text("testp", name, type), pred, {type},
             [=](In in) { return holds(decode(type, in.a), is_subnormal(type, in.a)); })
        .fault_when_masked = ignores_guard;
  };
  test(".finite", [](Exact number, bool) { return number.kind == Exact::Kind::finite; });
  test(".infinite", [](Exact number, bool) { return number.is_infinite(); });
  test(".number", [](Exact number, bool) { return !number.is_nan(); });
  test(".notanumber", [](Exact number, bool) { return number.is_nan(); });
  test(".subnormal", [](Exact, bool subnormal) { return subnormal; });
  // Unlike C, PTX counts zero as normal.
  test(".normal", [](Exact number, bool subnormal) {
    return number.kind == Exact::Kind::finite && !subnormal;
  });
}

} // namespace

void add_comparison_forms(Forms &forms) {
  for (const Comparison &comparison : comparisons)
    for (const Type type : {b16, b32, b64, u16, u32, u64, s16, s32, s64, f32, f64})
      if (comparison.kinds.contains(type.kind))
        add_comparison(forms, comparison, type);
  add_rarer_spellings(forms);
  add_tests(forms, f32);
  add_tests(forms, f64);
}

} // namespace gangway::instructions
