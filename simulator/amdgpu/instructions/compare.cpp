// The vector unit's comparisons.
#include "simulator/amdgpu/instructions/bits.hpp"
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/amdgpu/instructions/real.hpp"
#include "simulator/amdgpu/instructions/vector.hpp"

namespace gangway::simulator::amdgpu {
namespace {

/// Each name's index is its set of relations.
constexpr const char *integer_names[] = {"f", "lt", "eq", "le", "gt", "ne", "ge", "t"};
constexpr const char *real_names[] = {"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                      "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};

void add_both(InstructionSet &set, const std::string &name, const Definition &definition,
              unsigned traits, U32 constant = 0) {
  set.add("v_cmp_" + name, definition, traits, constant);
  set.add("v_cmpx_" + name, definition, traits | sets_exec, constant);
}

template <typename Value>
void define_type(InstructionSet &set, std::span<const char *const> names, const std::string &type) {
  const Definition definition = fast(
      [](Value left, Value right, U32 relations) { return is_related(left, right, relations); });
  for (U32 relations = 0; relations < names.size(); ++relations)
    add_both(set, names[relations] + type, definition, has_constant, relations);
}

/// The number of a value's bit in the mask of classes.
template <typename Real>
unsigned class_of(Real value) {
  if (std::isnan(value))
    return is_signalling(value) ? 0 : 1;
  unsigned size = value == 0 ? 0 : 1;
  if (exponent_of(value) != 0)
    size = std::isinf(value) ? 3 : 2;
  return std::signbit(value) ? 5 - size : 6 + size;
}

template <typename Real>
void define_real(InstructionSet &set, const std::string &type) {
  define_type<Real>(set, real_names, type);
  add_both(set, "class" + type,
           plain([](Real value, U32 classes) { return (classes >> class_of(value) & 1) != 0; }),
           examines_bits);
}

} // namespace

void define_comparisons(InstructionSet &set) {
  define_type<I16>(set, integer_names, "_i16");
  define_type<U16>(set, integer_names, "_u16");
  define_type<I32>(set, integer_names, "_i32");
  define_type<U32>(set, integer_names, "_u32");
  define_type<I64>(set, integer_names, "_i64");
  define_type<U64>(set, integer_names, "_u64");
  define_real<float>(set, "_f32");
  define_real<double>(set, "_f64");
}

} // namespace gangway::simulator::amdgpu
