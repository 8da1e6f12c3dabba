// The vector unit's integer and bit operations.
#include "simulator/amdgpu/instructions/bits.hpp"
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/amdgpu/instructions/vector.hpp"

#include <algorithm>
#include <limits>

namespace gangway::simulator::amdgpu {
namespace {

template <typename Integer>
Integer saturated(I64 exact) {
  using Limits = std::numeric_limits<Integer>;
  return static_cast<Integer>(std::clamp<I64>(exact, Limits::min(), Limits::max()));
}

/// The 24-bit multipliers ignore the top byte of their sources.
U64 product24(U32 left, U32 right) { return U64{left & 0xffffff} * (right & 0xffffff); }
U64 product24(I32 left, I32 right) { return I64{extract(left, 0, 24)} * extract(right, 0, 24); }

/// The flag is bit 64 of the exact sum.
template <typename Wide>
Flagged<Wide> multiply_add(Wide left, Wide right, Wide addend) {
  __extension__ const __int128 sum = static_cast<__int128>(left * right) + addend;
  return {static_cast<Wide>(sum), (sum >> 64 & 1) != 0};
}

U32 permute_bytes(U32 high, U32 low, U32 selectors) {
  const U64 bytes = U64{high} << 32 | low;
  U32 result = 0;
  for (unsigned place = 0; place < 32; place += 8) {
    const U32 selector = selectors >> place & 0xff;
    U64 byte = selector == 12 ? 0 : 0xff;
    if (selector < 8)
      byte = bytes >> 8 * selector & 0xff;
    else if (selector < 12) // copies of the sign of one of the four halves
      byte *= bytes >> (16 * (selector - 8) + 15) & 1;
    result |= static_cast<U32>(byte) << place;
  }
  return result;
}

U32 count_below(U64 mask, LaneNumber lane) {
  return std::popcount(mask & ((U64{1} << static_cast<unsigned>(lane)) - 1));
}

/// Adds the products of the parts of two registers.
template <typename Part>
U32 dot_product(U32 left, U32 right, U32 sum) {
  for (unsigned first = 0; first < 32; first += bits_in<Part>)
    sum +=
        static_cast<U32>(I64{static_cast<Part>(left >> first)} * static_cast<Part>(right >> first));
  return sum;
}

template <typename Integer>
Integer median(Integer first, Integer second, Integer third) {
  return std::clamp(third, std::min(first, second), std::max(first, second));
}

/// The 16-bit instructions that came with gfx9 keep the upper half of their result's register.
U32 in_low_half(int value, U32 old) { return (old & ~0xffffU) | static_cast<U16>(value); }

void define_sums(InstructionSet &set) {
  const Definition add = fast([](U32 a, U32 b) { return a + b; });
  const Definition subtract = fast([](U32 a, U32 b) { return a - b; });
  set.add("v_add_u32", add);
  set.add("v_add_i32", add);
  set.add("v_sub_u32", subtract);
  set.add("v_sub_i32", subtract);
  set.add("v_subrev_u32", fast([](U32 a, U32 b) { return b - a; }));
  set.add("v_add_u32 clamp", plain([](U32 a, U32 b) { return saturated<U32>(I64{a} + b); }));
  set.add("v_add_i32 clamp", plain([](I32 a, I32 b) { return saturated<I32>(I64{a} + b); }));
  set.add("v_sub_u32 clamp", plain([](U32 a, U32 b) { return saturated<U32>(I64{a} - b); }));
  set.add("v_sub_i32 clamp", plain([](I32 a, I32 b) { return saturated<I32>(I64{a} - b); }));
  set.add("v_subrev_u32 clamp", plain([](U32 a, U32 b) { return saturated<U32>(I64{b} - a); }));

  set.add("v_add_co_u32", fast([](U32 a, U32 b) { return add_with_carry(a, b, Carry::none); }));
  set.add("v_sub_co_u32",
          fast([](U32 a, U32 b) { return subtract_with_borrow(a, b, Carry::none); }));
  set.add("v_subrev_co_u32",
          fast([](U32 a, U32 b) { return subtract_with_borrow(b, a, Carry::none); }));
  set.add("v_addc_co_u32", fast([](U32 a, U32 b, Carry c) { return add_with_carry(a, b, c); }));
  set.add("v_subb_co_u32",
          fast([](U32 a, U32 b, Carry c) { return subtract_with_borrow(a, b, c); }));
  set.add("v_subbrev_co_u32",
          fast([](U32 a, U32 b, Carry c) { return subtract_with_borrow(b, a, c); }));

  set.add("v_add3_u32", fast([](U32 a, U32 b, U32 c) { return a + b + c; }));
  set.add("v_xad_u32", plain([](U32 a, U32 b, U32 c) { return (a ^ b) + c; }));
  set.add("v_lshl_add_u32", fast([](U32 a, U32 b, U32 c) { return shifted_left(a, b) + c; }));
  set.add("v_add_lshl_u32", plain([](U32 a, U32 b, U32 c) { return shifted_left(a + b, c); }));
  set.add("v_sad_u32", plain([](U32 a, U32 b, U32 c) { return (a > b ? a - b : b - a) + c; }));
}

void define_products(InstructionSet &set) {
  set.add("v_mul_lo_u32", fast([](U32 a, U32 b) { return a * b; }));
  set.add("v_mul_hi_u32", fast([](U32 a, U32 b) { return high_product(a, b); }));
  set.add("v_mul_hi_i32", fast([](I32 a, I32 b) { return high_product(a, b); }));
  set.add("v_mad_u64_u32", fast([](U32 a, U32 b, U64 c) { return multiply_add<U64>(a, b, c); }));
  set.add("v_mad_i64_i32", plain([](I32 a, I32 b, I64 c) { return multiply_add<I64>(a, b, c); }));
  const Definition of_bytes =
      plain([](U32 a, U32 b, U32 c) { return dot_product<std::int8_t>(a, b, c); });
  const Definition of_halves = plain([](U32 a, U32 b, U32 c) { return dot_product<I16>(a, b, c); });
  set.add("v_dot4_i32_i8", of_bytes);
  set.add("v_dot4c_i32_i8", of_bytes, accumulates);
  set.add("v_dot2_i32_i16", of_halves);
  set.add("v_dot2c_i32_i16", of_halves, accumulates);
  set.add("v_dot4_u32_u8",
          plain([](U32 a, U32 b, U32 c) { return dot_product<std::uint8_t>(a, b, c); }));
  set.add("v_dot2_u32_u16", plain([](U32 a, U32 b, U32 c) { return dot_product<U16>(a, b, c); }));
}

template <typename Integer>
void define_for_sign(InstructionSet &set, const std::string &letter) {
  const std::string type = letter + "32";
  const std::string type24 = type + "_" + letter + "24";
  set.add("v_mul_" + type24,
          plain([](Integer a, Integer b) { return static_cast<U32>(product24(a, b)); }));
  set.add("v_mul_hi_" + type24,
          plain([](Integer a, Integer b) { return static_cast<U32>(product24(a, b) >> 32); }));
  set.add("v_mad_" + type24,
          plain([](Integer a, Integer b, U32 c) { return static_cast<U32>(product24(a, b)) + c; }));
  set.add("v_min_" + type, fast([](Integer a, Integer b) { return a < b ? a : b; }));
  set.add("v_max_" + type, fast([](Integer a, Integer b) { return a > b ? a : b; }));
  set.add("v_min3_" + type,
          plain([](Integer a, Integer b, Integer c) { return std::min({a, b, c}); }));
  set.add("v_max3_" + type,
          plain([](Integer a, Integer b, Integer c) { return std::max({a, b, c}); }));
  set.add("v_med3_" + type, plain([](Integer a, Integer b, Integer c) { return median(a, b, c); }));
  set.add("v_bfe_" + type,
          plain([](Integer a, U32 first, U32 width) { return extract(a, first, width % 32); }));
}

void define_bits(InstructionSet &set) {
  const Definition move = fast([](U32 a) { return a; });
  for (const char *name :
       {"v_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"})
    set.add(name, move);
  set.add("v_pk_mov_b32", packed([](U32 a, U32 b, U32 half) { return half == 0 ? a : b; }),
          has_constant);
  set.add("v_cndmask_b32", fast([](U32 a, U32 b, bool takes_b) { return takes_b ? b : a; }));
  set.add("v_not_b32", fast([](U32 a) { return ~a; }));
  set.add("v_and_b32", fast([](U32 a, U32 b) { return a & b; }));
  set.add("v_or_b32", fast([](U32 a, U32 b) { return a | b; }));
  set.add("v_xor_b32", fast([](U32 a, U32 b) { return a ^ b; }));
  set.add("v_xnor_b32", plain([](U32 a, U32 b) { return ~(a ^ b); }));
  set.add("v_or3_b32", plain([](U32 a, U32 b, U32 c) { return a | b | c; }));
  set.add("v_and_or_b32", plain([](U32 a, U32 b, U32 c) { return (a & b) | c; }));
  set.add("v_lshl_or_b32", plain([](U32 a, U32 b, U32 c) { return shifted_left(a, b) | c; }));
  set.add("v_bfi_b32", plain([](U32 mask, U32 a, U32 b) { return (mask & a) | (~mask & b); }));
  set.add("v_bfm_b32", plain([](U32 width, U32 first) { return field_mask<U32>(width, first); }));

  set.add("v_lshlrev_b32", fast([](U32 count, U32 a) { return shifted_left(a, count); }));
  set.add("v_lshrrev_b32", fast([](U32 count, U32 a) { return shifted_right(a, count); }));
  set.add("v_ashrrev_i32", fast([](U32 count, I32 a) { return shifted_right(a, count); }));
  set.add("v_lshlrev_b64", fast([](U32 count, U64 a) { return shifted_left(a, count); }));
  set.add("v_lshrrev_b64", fast([](U32 count, U64 a) { return shifted_right(a, count); }));
  set.add("v_ashrrev_i64", fast([](U32 count, I64 a) { return shifted_right(a, count); }));
  set.add("v_alignbit_b32", plain([](U32 high, U32 low, U32 count) {
            return static_cast<U32>((U64{high} << 32 | low) >> count % 32);
          }));
  set.add("v_alignbyte_b32", plain([](U32 high, U32 low, U32 count) {
            return static_cast<U32>((U64{high} << 32 | low) >> count % 4 * 8);
          }));
  set.add("v_perm_b32", plain([](U32 a, U32 b, U32 c) { return permute_bytes(a, b, c); }));

  set.add("v_bfrev_b32", plain([](U32 a) { return reversed(a); }));
  set.add("v_ffbl_b32", plain([](U32 a) { return lowest_one(a); }));
  set.add("v_ffbh_u32", plain([](U32 a) { return zeros_before_one(a); }));
  set.add("v_ffbh_i32", plain([](I32 a) { return copies_of_sign(a); }));
  set.add("v_bcnt_u32_b32", plain([](U32 a, U32 b) { return std::popcount(a) + b; }));
  set.add("v_mbcnt_lo_u32_b32",
          plain([](U32 a, U32 b, LaneNumber lane) { return count_below(a, lane) + b; }));
  set.add("v_mbcnt_hi_u32_b32",
          plain([](U32 a, U32 b, LaneNumber lane) { return count_below(U64{a} << 32, lane) + b; }));
}

template <typename Half>
void define_choices_of_three(InstructionSet &set, const std::string &type) {
  set.add("v_min3_" + type, plain([](Half a, Half b, Half c, U32 old) {
            return in_low_half(std::min({a, b, c}), old);
          }),
          accumulates);
  set.add("v_max3_" + type, plain([](Half a, Half b, Half c, U32 old) {
            return in_low_half(std::max({a, b, c}), old);
          }),
          accumulates);
  set.add("v_med3_" + type,
          plain([](Half a, Half b, Half c, U32 old) { return in_low_half(median(a, b, c), old); }),
          accumulates);
}

/// Most 16-bit operations have a packed form too.
void define_halves(InstructionSet &set) {
  const auto add = [&](const std::string &name, auto operation) {
    set.add("v_" + name, plain(operation));
    set.add("v_pk_" + name, packed(operation));
  };
  const auto sum = [](U16 a, U16 b) { return static_cast<U16>(a + b); };
  const auto difference = [](U16 a, U16 b) { return static_cast<U16>(a - b); };
  add("add_u16", sum);
  add("sub_u16", difference);
  add("add_u16 clamp", [](U16 a, U16 b) { return saturated<U16>(a + b); });
  add("sub_u16 clamp", [](U16 a, U16 b) { return saturated<U16>(a - b); });
  add("mul_lo_u16", [](U16 a, U16 b) { return static_cast<U16>(U32{a} * b); });
  add("lshlrev_b16", [](U16 count, U16 a) { return shifted_left(a, count); });
  add("lshrrev_b16", [](U16 count, U16 a) { return shifted_right(a, count); });
  add("ashrrev_i16", [](U16 count, I16 a) { return shifted_right(a, count); });
  add("min_u16", [](U16 a, U16 b) { return std::min(a, b); });
  add("max_u16", [](U16 a, U16 b) { return std::max(a, b); });
  add("min_i16", [](I16 a, I16 b) { return std::min(a, b); });
  add("max_i16", [](I16 a, I16 b) { return std::max(a, b); });
  set.add("v_subrev_u16", plain([](U16 a, U16 b) { return static_cast<U16>(b - a); }));
  set.add("v_pk_add_i16", packed(sum));
  set.add("v_pk_sub_i16", packed(difference));
  set.add("v_pk_add_i16 clamp", packed([](I16 a, I16 b) { return saturated<I16>(a + b); }));
  set.add("v_pk_sub_i16 clamp", packed([](I16 a, I16 b) { return saturated<I16>(a - b); }));
  set.add("v_add_i16", plain([](I16 a, I16 b, U32 old) { return in_low_half(a + b, old); }),
          accumulates);
  set.add("v_sub_i16", plain([](I16 a, I16 b, U32 old) { return in_low_half(a - b, old); }),
          accumulates);
  set.add("v_add_i16 clamp",
          plain([](I16 a, I16 b, U32 old) { return in_low_half(saturated<I16>(a + b), old); }),
          accumulates);
  set.add("v_sub_i16 clamp",
          plain([](I16 a, I16 b, U32 old) { return in_low_half(saturated<I16>(a - b), old); }),
          accumulates);
  define_choices_of_three<U16>(set, "u16");
  define_choices_of_three<I16>(set, "i16");
  const auto multiply_and_add = [](U16 a, U16 b, U16 c) {
    return static_cast<U16>(U32{a} * b + c);
  };
  set.add("v_mad_legacy_u16", plain(multiply_and_add));
  set.add("v_pk_mad_u16", packed(multiply_and_add));
}

} // namespace

void define_integers(InstructionSet &set) {
  define_sums(set);
  define_products(set);
  define_for_sign<U32>(set, "u");
  define_for_sign<I32>(set, "i");
  define_bits(set);
  define_halves(set);
}

} // namespace gangway::simulator::amdgpu
