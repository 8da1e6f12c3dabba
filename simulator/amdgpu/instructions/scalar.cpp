// The scalar unit's arithmetic. A `bool` is SCC, as a source and as a result.
#include "simulator/amdgpu/instructions/bits.hpp"
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/amdgpu/translation.hpp"
#include "simulator/amdgpu/wave.hpp"

namespace gangway::simulator::amdgpu {
namespace {

template <Type type>
U64 read(const Wave &wave, const Operand &source) {
  if constexpr (type == Type::none)
    return 0;
  const U64 low = wave.words[source.slot] ^ source.flipped[0];
  if constexpr (type == Type::b64 || type == Type::i64)
    return U64{wave.words[source.slot + 1] ^ source.flipped[1]} << 32 | low;
  return low;
}

template <typename Operation>
void run_scalar(Wave &wave, const Instruction &instruction) {
  using Types = Signature<Operation>;
  const Outcome outcome = Types::apply(read<Types::sources[0]>(wave, instruction.sources[0]),
                                       read<Types::sources[1]>(wave, instruction.sources[1]),
                                       read<Types::sources[2]>(wave, instruction.sources[2]), 0);
  if constexpr (words_in(Types::result) == 2)
    wave.set_pair(instruction.result, outcome.bits);
  else if constexpr (Types::result != Type::none)
    wave.words[instruction.result] = static_cast<U32>(outcome.bits);
  if constexpr (Types::has_flag_result)
    wave.words[slot::scc] = outcome.flag;
}

void translate_scalar(Translation &translation) {
  const Definition &definition = translation.definition();
  Instruction &instruction = translation.instruction;
  if (definition.result != Type::none)
    instruction.result = translation.take_register(words_in(definition.result));
  const unsigned count = definition.source_count();
  for (unsigned index = 0; index < count; ++index) {
    Operand &source = instruction.sources[index];
    if (definition.sources[index] == Type::flag)
      source = Operand::of(slot::scc);
    else if (index + 1 == count && definition.is(accumulates))
      source = Operand::of(instruction.result);
    else if (index + 1 == count && definition.is(has_constant))
      source = Operand::constant(definition.constant);
    else
      source = translation.take_source(definition.sources[index]);
  }
}

template <typename Operation>
Definition scalar(Operation) {
  Definition definition = Signature<Operation>::define(translate_scalar, run_scalar<Operation>);
  definition.step = step_with<run_scalar<Operation>>;
  return definition;
}

/// Gives the old EXEC, and sets a new one from the source and the old.
void save_exec(Wave &wave, const Instruction &instruction) {
  const LaneMask before = wave.exec();
  const Outcome after =
      instruction.definition->compute({read<Type::b64>(wave, instruction.sources[0]), before});
  wave.set_pair(instruction.result, before);
  wave.set_pair(slot::exec, after.bits);
  wave.words[slot::scc] = after.flag;
}

template <typename Operation>
Definition saving_exec(Operation) {
  return Signature<Operation>::define(
      [](Translation &translation) {
        translation.instruction.result = translation.take_register(2);
        translation.instruction.sources[0] = translation.take_source(Type::b64);
      },
      save_exec);
}

/// SCC says whether the result is other than zero.
template <typename Integer>
Flagged<Integer> tested(Integer value) {
  return {value, value != 0};
}

Flagged<I32> sum_with_overflow(I32 left, I32 right) {
  I32 sum = 0;
  const bool overflows = __builtin_add_overflow(left, right, &sum);
  return {sum, overflows};
}

Flagged<I32> difference_with_overflow(I32 left, I32 right) {
  I32 difference = 0;
  const bool overflows = __builtin_sub_overflow(left, right, &difference);
  return {difference, overflows};
}

Flagged<I32> magnitude(U32 value) {
  return tested(static_cast<I32>(static_cast<I32>(value) < 0 ? -value : value));
}

template <typename Bits>
void define_for_width(InstructionSet &set) {
  using Signed = std::make_signed_t<Bits>;
  const std::string width = std::to_string(bits_in<Bits>);
  const auto add = [&](const char *stem, const Definition &definition, unsigned traits = 0) {
    set.add(stem + width, definition, traits);
  };
  const auto add_logic = [&](const std::string &name, auto operation) {
    set.add(name + "_b" + width, scalar(operation));
    if constexpr (sizeof(Bits) == 8)
      set.add(name + "_saveexec_b64", saving_exec(operation));
  };
  add_logic("s_and", [](Bits a, Bits b) { return tested(a & b); });
  add_logic("s_or", [](Bits a, Bits b) { return tested(a | b); });
  add_logic("s_xor", [](Bits a, Bits b) { return tested(a ^ b); });
  add_logic("s_andn2", [](Bits a, Bits b) { return tested(a & ~b); });
  add_logic("s_orn2", [](Bits a, Bits b) { return tested(a | ~b); });
  add_logic("s_nand", [](Bits a, Bits b) { return tested(~(a & b)); });
  add_logic("s_nor", [](Bits a, Bits b) { return tested(~(a | b)); });
  add_logic("s_xnor", [](Bits a, Bits b) { return tested(~(a ^ b)); });

  add("s_mov_b", scalar([](Bits a) { return a; }));
  add("s_cmov_b", scalar([](Bits a, bool scc, Bits old) { return scc ? a : old; }), accumulates);
  add("s_cselect_b", scalar([](Bits a, Bits b, bool scc) { return scc ? a : b; }));
  add("s_not_b", scalar([](Bits a) { return tested(~a); }));
  add("s_lshl_b", scalar([](Bits a, U32 count) { return tested(shifted_left(a, count)); }));
  add("s_lshr_b", scalar([](Bits a, U32 count) { return tested(shifted_right(a, count)); }));
  add("s_ashr_i", scalar([](Signed a, U32 count) { return tested(shifted_right(a, count)); }));
  add("s_bfm_b", scalar([](U32 count, U32 first) { return field_mask<Bits>(count, first); }));
  add("s_bfe_u", scalar([](Bits a, U32 b) { return tested(extract(a, b, b >> 16 & 127)); }));
  add("s_bfe_i", scalar([](Signed a, U32 b) { return tested(extract(a, b, b >> 16 & 127)); }));
  add("s_brev_b", scalar([](Bits a) { return reversed(a); }));
  add("s_bcnt0_i32_b", scalar([](Bits a) { return tested(std::popcount(~a)); }));
  add("s_bcnt1_i32_b", scalar([](Bits a) { return tested(std::popcount(a)); }));
  add("s_ff0_i32_b", scalar([](Bits a) { return lowest_one(~a); }));
  add("s_ff1_i32_b", scalar([](Bits a) { return lowest_one(a); }));
  add("s_flbit_i32_b", scalar([](Bits a) { return zeros_before_one(a); }));
  set.add(sizeof(Bits) == 4 ? "s_flbit_i32" : "s_flbit_i32_i64",
          scalar([](Signed a) { return copies_of_sign(a); }));
  add("s_bitset0_b", scalar([](U32 bit, Bits old) { return old & ~shifted_left<Bits>(1, bit); }),
      accumulates);
  add("s_bitset1_b", scalar([](U32 bit, Bits old) { return old | shifted_left<Bits>(1, bit); }),
      accumulates);
  add("s_bitcmp0_b", scalar([](Bits a, U32 bit) { return (shifted_right(a, bit) & 1) == 0; }));
  add("s_bitcmp1_b", scalar([](Bits a, U32 bit) { return (shifted_right(a, bit) & 1) != 0; }));
}

template <typename Left, typename Right>
void define_relations(InstructionSet &set, const std::string &stem, const char *type) {
  const Definition definition = scalar([](Left left, Right right, U32 relations) {
    return is_related<Left>(left, right, relations);
  });
  constexpr std::pair<const char *, U32> names[] = {
      {"eq_", equal},   {"lg_", less | greater}, {"lt_", less},
      {"gt_", greater}, {"le_", less | equal},   {"ge_", greater | equal}};
  for (const auto &[name, relations] : std::span(names).first(sizeof(Left) == 8 ? 2 : 6))
    set.add(stem + name + type, definition, has_constant, relations);
}

void define_arithmetic(InstructionSet &set) {
  set.add("s_add_u32", scalar([](U32 a, U32 b) { return Flagged<U32>{a + b, a + b < a}; }));
  set.add("s_sub_u32", scalar([](U32 a, U32 b) { return Flagged<U32>{a - b, b > a}; }));
  set.add("s_addc_u32", scalar([](U32 a, U32 b, Carry scc) { return add_with_carry(a, b, scc); }));
  set.add("s_subb_u32",
          scalar([](U32 a, U32 b, Carry scc) { return subtract_with_borrow(a, b, scc); }));
  set.add("s_add_i32", scalar([](I32 a, I32 b) { return sum_with_overflow(a, b); }));
  set.add("s_sub_i32", scalar([](I32 a, I32 b) { return difference_with_overflow(a, b); }));
  set.add("s_mul_i32", scalar([](U32 a, U32 b) { return a * b; }));
  set.add("s_mul_hi_u32", scalar([](U32 a, U32 b) { return high_product(a, b); }));
  set.add("s_mul_hi_i32", scalar([](I32 a, I32 b) { return high_product(a, b); }));
  set.add("s_min_i32", scalar([](I32 a, I32 b) { return Flagged<I32>{a < b ? a : b, a < b}; }));
  set.add("s_min_u32", scalar([](U32 a, U32 b) { return Flagged<U32>{a < b ? a : b, a < b}; }));
  set.add("s_max_i32", scalar([](I32 a, I32 b) { return Flagged<I32>{a > b ? a : b, a > b}; }));
  set.add("s_max_u32", scalar([](U32 a, U32 b) { return Flagged<U32>{a > b ? a : b, a > b}; }));
  set.add("s_abs_i32", scalar([](U32 a) { return magnitude(a); }));
  set.add("s_absdiff_i32", scalar([](U32 a, U32 b) { return magnitude(a - b); }));
  set.add("s_sext_i32_i8", scalar([](I32 a) { return extract(a, 0, 8); }));
  set.add("s_sext_i32_i16", scalar([](I32 a) { return extract(a, 0, 16); }));
  set.add("s_pack_ll_b32_b16", scalar([](U32 a, U32 b) { return (a & 0xffff) | b << 16; }));
  set.add("s_pack_lh_b32_b16", scalar([](U32 a, U32 b) { return (a & 0xffff) | (b & ~0xffffU); }));
  set.add("s_pack_hh_b32_b16", scalar([](U32 a, U32 b) { return a >> 16 | (b & ~0xffffU); }));
  const Definition shift_and_add = scalar([](U32 a, U32 b, U32 count) {
    const U64 sum = (U64{a} << count) + b;
    return Flagged<U32>{static_cast<U32>(sum), sum >> 32 != 0};
  });
  for (U32 count = 1; count <= 4; ++count)
    set.add("s_lshl" + std::to_string(count) + "_add_u32", shift_and_add, has_constant, count);

  set.add("s_movk_i32", scalar([](I16 a) { return I32{a}; }));
  set.add("s_cmovk_i32", scalar([](I16 a, bool scc, I32 old) { return scc ? a : old; }),
          accumulates);
  set.add("s_addk_i32", scalar([](I16 a, I32 old) { return sum_with_overflow(old, a); }),
          accumulates);
  set.add("s_mulk_i32", scalar([](I16 a, U32 old) { return old * static_cast<U32>(I32{a}); }),
          accumulates);
}

} // namespace

void define_scalars(InstructionSet &set) {
  define_for_width<U32>(set);
  define_for_width<U64>(set);
  define_arithmetic(set);
  set.add("s_andn1_saveexec_b64", saving_exec([](U64 a, U64 exec) { return tested(~a & exec); }));
  set.add("s_orn1_saveexec_b64", saving_exec([](U64 a, U64 exec) { return tested(~a | exec); }));
  define_relations<I32, I32>(set, "s_cmp_", "i32");
  define_relations<U32, U32>(set, "s_cmp_", "u32");
  define_relations<U64, U64>(set, "s_cmp_", "u64");
  define_relations<I32, I16>(set, "s_cmpk_", "i32");
  define_relations<U32, U16>(set, "s_cmpk_", "u32");
}

} // namespace gangway::simulator::amdgpu
