// Reads the operands and modifiers of the vector unit's arithmetic.
#include "simulator/amdgpu/instructions/vector.hpp"
#include "simulator/amdgpu/translation.hpp"

namespace gangway::simulator::amdgpu {
namespace {

Field take_field(Translation &translation, std::string_view name) {
  const std::string_view value = translation.take_modifier(name).value_or("DWORD");
  if (value == "DWORD")
    return {};
  const unsigned bits = value.starts_with("BYTE_") ? 8 : 16;
  return {bits * static_cast<unsigned>(value.back() - '0'), bits};
}

void take_fields(Translation &translation, Modifiers &modifiers) {
  modifiers.sources[0].field = take_field(translation, "src0_sel");
  modifiers.sources[1].field = take_field(translation, "src1_sel");
  modifiers.result_field = take_field(translation, "dst_sel");
  const std::optional<std::string_view> rest = translation.take_modifier("dst_unused");
  if (rest == "UNUSED_SEXT")
    modifiers.rest_of_result = Modifiers::Rest::sign;
  if (rest == "UNUSED_PRESERVE")
    modifiers.rest_of_result = Modifiers::Rest::kept;
}

/// A DPP control: the lane that a lane reads, given the control's number. A row has 16 lanes.
struct Pattern {
  std::string_view name;
  int (*source)(int lane, int number);
};
constexpr int none = -1;
constexpr Pattern patterns[] = {
    {"quad_perm", [](int lane, int list) { return (lane & ~3) | (list >> 2 * (lane & 3) & 3); }},
    {"row_shl", [](int lane, int by) { return lane % 16 + by < 16 ? lane + by : none; }},
    {"row_shr", [](int lane, int by) { return lane % 16 >= by ? lane - by : none; }},
    {"row_ror", [](int lane, int by) { return (lane & ~15) | ((lane - by) & 15); }},
    {"wave_shl", [](int lane, int) { return lane < 63 ? lane + 1 : none; }},
    {"wave_shr", [](int lane, int) { return lane > 0 ? lane - 1 : none; }},
    {"wave_rol", [](int lane, int) { return (lane + 1) & 63; }},
    {"wave_ror", [](int lane, int) { return (lane - 1) & 63; }},
    {"row_mirror", [](int lane, int) { return lane ^ 15; }},
    {"row_half_mirror", [](int lane, int) { return lane ^ 7; }},
    {"row_bcast", [](int lane, int last) { return lane > last ? (lane & ~last) - 1 : none; }},
    {"row_newbcast", [](int lane, int chosen) { return (lane & ~15) | chosen; }},
};

std::optional<std::int64_t> take_control(Translation &translation, std::string_view name) {
  if (name == "quad_perm")
    return translation.take_list(name, 2);
  if (name.ends_with("mirror"))
    return translation.take_modifier(name) ? std::optional(0) : std::nullopt;
  return translation.take_number(name);
}

std::optional<LaneShift> take_shift(Translation &translation) {
  for (const Pattern &pattern : patterns) {
    const std::optional<std::int64_t> number = take_control(translation, pattern.name);
    if (!number)
      continue;
    const std::int64_t rows = translation.take_number("row_mask").value_or(15);
    const std::int64_t banks = translation.take_number("bank_mask").value_or(15);
    LaneShift shift{{}, 0, translation.take_modifier("bound_ctrl").has_value()};
    for (int lane = 0; lane < static_cast<int>(wave_size); ++lane) {
      const int source = pattern.source(lane, static_cast<int>(*number));
      shift.source_lane[lane] =
          source == none ? LaneShift::nowhere : static_cast<std::uint8_t>(source);
      shift.enabled |= static_cast<LaneMask>(rows >> lane / 16 & banks >> lane / 4 % 4 & 1) << lane;
    }
    return shift;
  }
  return std::nullopt;
}

void take_output_modifiers(Translation &translation, Modifiers &modifiers) {
  if (!is_real(translation.definition().result))
    return;
  modifiers.clamps = translation.take_modifier("clamp").has_value();
  modifiers.scale_exponent = static_cast<int>(translation.take_number("mul").value_or(0) / 2 -
                                              translation.take_number("div").value_or(0) / 2);
}

void take_operands(Translation &translation, Modifiers &modifiers) {
  const Definition &definition = translation.definition();
  Instruction &instruction = translation.instruction;
  if (definition.result != Type::none)
    instruction.result = translation.take_register(words_in(definition.result));
  if (definition.has_flag_result)
    instruction.flag_result = translation.take_register(2);
  instruction.writes_exec = definition.is(sets_exec);
  const unsigned count = definition.source_count();
  for (unsigned index = 0; index < count; ++index) {
    Operand &source = instruction.sources[index];
    const bool is_last = index + 1 == count;
    if (is_last && definition.is(accumulates))
      source = Operand::of(instruction.result);
    else if (is_last && definition.is(reads_vcc))
      source = Operand::of(slot::vcc);
    else if (is_last && definition.is(has_constant))
      source = Operand::constant(definition.constant);
    else if (definition.sources[index] != Type::lane_number)
      source = translation.take_source(definition.sources[index], &modifiers.sources[index]);
  }
}

} // namespace

void translate_vector(Translation &translation) {
  Modifiers modifiers;
  take_operands(translation, modifiers);
  const std::array<Type, 4> &types = translation.definition().sources;
  bool has_odd_absolute = false;
  for (unsigned index = 0; index < types.size(); ++index)
    has_odd_absolute |= modifiers.sources[index].absolute && !is_real(types[index]);
  if (translation.has_modifiers_left() || has_odd_absolute) {
    take_fields(translation, modifiers);
    take_output_modifiers(translation, modifiers);
    modifiers.shift = take_shift(translation);
    translation.modifiers = modifiers;
    translation.instruction.run = run_modified;
    return;
  }
  for (unsigned index = 0; index < types.size(); ++index) {
    constexpr U32 sign = 1U << 31;
    Operand &source = translation.instruction.sources[index];
    U32 &top = source.flipped[words_in(types[index]) - 1];
    if (modifiers.sources[index].absolute) {
      source.kept = ~sign;
      top &= ~sign;
    }
    if (modifiers.sources[index].negates)
      top ^= sign;
  }
}

/// A packed definition's constant source is the number of the half.
void translate_packed(Translation &translation) {
  const Definition &definition = translation.definition();
  Instruction &instruction = translation.instruction;
  Modifiers modifiers;
  modifiers.halves[0].reads_high = translation.take_list("op_sel", 1).value_or(0);
  modifiers.halves[1].reads_high = translation.take_list("op_sel_hi", 1).value_or(7);
  if (is_real(definition.result)) {
    modifiers.halves[0].negates = translation.take_list("neg_lo", 1).value_or(0);
    modifiers.halves[1].negates = translation.take_list("neg_hi", 1).value_or(0);
    modifiers.clamps = translation.take_modifier("clamp").has_value();
  }
  // v_pk_mov_b32 has one source for each half, and `op_sel` chooses for both.
  if (definition.is(has_constant))
    modifiers.halves[1] = modifiers.halves[0];

  const bool is_wide = definition.result != Type::b16;
  instruction.result = translation.take_register(is_wide ? 2 : 1);
  for (unsigned index = 0; translation.operands_left() != 0 && index < 3; ++index)
    instruction.sources[index] = translation.take_source(is_wide ? Type::pair : Type::b32);
  translation.modifiers = modifiers;
}

} // namespace gangway::simulator::amdgpu
