// Moves between registers, packing, addresses and special registers.
#include "simulator/ptx/instructions/compute.hpp"

#include <algorithm>
#include <chrono>

namespace gangway::simulator::ptx {
namespace {

using Word = std::uint64_t;

Word low_bits(Word value, Word count) {
  return count < 64 ? value & ((Word{1} << count) - 1) : value;
}

/// The variant is the width of the field in bits.
Word insert_field(Word whole, Word field, Word position, Modifiers modifiers) {
  return low_bits(whole, position) | low_bits(field, modifiers.variant) << position;
}

Word extract_field(Word whole, Word position, Modifiers modifiers) {
  return low_bits(whole >> position, modifiers.variant);
}

bool is_in_space(Word address, Modifiers modifiers) {
  const bool shared = address - shared_window < window_bytes;
  const bool local = address - local_window < window_bytes;
  if (modifiers.space == Space::global)
    return !shared && !local;
  return modifiers.space == Space::shared ? shared : local;
}

/// Constants have no window of their own: they are global memory that kernels can't write.
const Instruction *run_is_constant(Warp &warp, const Instruction *instruction) {
  LaneValues values;
  for_each_lane(warp.registers.active(), [&](unsigned lane) {
    values[lane] =
        to_bits(warp.memory().is_constant(warp.registers.read(instruction->sources[0], lane)));
  });
  warp.registers.write(instruction->destination, values);
  return instruction + 1;
}

void translate_packing(Translator &translator, Statement &statement, Type type) {
  const bool packs = translator.vector_length(statement[1]) != 0;
  const unsigned count = translator.vector_length(statement[packs ? 1 : 0]);
  if ((count != 2 && count != 4) || count > type.bytes || type.kind != Type::Kind::bits)
    statement.unknown();
  const Type part_type{Type::Kind::bits, static_cast<std::uint8_t>(type.bytes / count)};
  const Modifiers field{.variant = static_cast<std::uint8_t>(part_type.bytes * 8)};
  const auto position = [&](unsigned index) {
    return Operand{zero_slot, Word{index} * field.variant};
  };
  if (packs) {
    const std::vector<Operand> parts = translator.sources(statement[1], part_type, count);
    Operand whole = parts[0];
    for (unsigned index = 1; index < count; ++index) {
      const SlotIndex result =
          index + 1 == count ? translator.destination(statement[0]) : translator.temporary();
      translator.emit(compute<insert_field>, result, {whole, parts[index], position(index)}, field);
      whole = {result};
    }
    return;
  }
  const Operand whole = translator.source(statement[1], type);
  const std::vector<SlotIndex> parts = translator.destinations(statement[0], count);
  for (unsigned index = 0; index < count; ++index)
    translator.emit(compute<extract_field>, parts[index], {whole, position(index)}, field);
}

void translate_mov(Translator &translator, Statement &statement) {
  const unsigned count = statement.take_components();
  const Type type = statement.take_type();
  statement.expect_size(2);
  if (count == 1 && (translator.vector_length(statement[0]) != 0 ||
                     translator.vector_length(statement[1]) != 0)) {
    translate_packing(translator, statement, type);
    return;
  }
  std::vector<Operand> sources = translator.sources(statement[1], type, count);
  // A vector may be a permutation of itself.
  if (count > 1)
    for (Operand &source : sources)
      source = {translator.emit(run_move, translator.temporary(), {source}).destination};
  const std::vector<SlotIndex> destinations = translator.destinations(statement[0], count);
  for (unsigned index = 0; index < count; ++index)
    translator.emit(run_move, destinations[index], {sources[index]});
}

void translate_cvta(Translator &translator, Statement &statement) {
  const bool from_generic = statement.take(".to");
  const Space space = statement.take_space();
  if (space == Space::generic || space == Space::parameter || statement.take_type() != u64_type)
    statement.unknown();
  statement.expect_size(2);
  Operand address = translator.source(statement[1], u64_type);
  address.constant += from_generic ? -window_of(space) : window_of(space);
  translator.emit(run_move, translator.destination(statement[0]), {address});
}

const Instruction *run_local_frame(Warp &warp, const Instruction *instruction) {
  warp.registers.write(instruction->destination,
                       round_up(warp.local_frame(), instruction->code->local_alignment));
  return instruction + 1;
}

/// The device's clock ticks at 1 GHz, in the host's time: it measures the interpreter, not a GPU.
Word nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct SpecialRegister {
  std::string_view name;
  bool has_axis;
  bool varies;
  Word (*read)(const Warp &warp, unsigned lane, unsigned axis);
};

// clang-format off
constexpr SpecialRegister special_registers[] = {
    {"%tid", true, true, [](const Warp &warp, unsigned lane, unsigned axis) -> Word {
       return coordinates(warp.index() * warp_size + lane, warp.team().block)[axis]; }},
    {"%ntid", true, false, [](const Warp &warp, unsigned, unsigned axis) -> Word {
       return warp.team().block[axis]; }},
    {"%ctaid", true, false, [](const Warp &warp, unsigned, unsigned axis) -> Word {
       return warp.team().block_index[axis]; }},
    {"%nctaid", true, false, [](const Warp &warp, unsigned, unsigned axis) -> Word {
       return warp.team().grid[axis]; }},
    {"%dynamic_smem_size", false, false, [](const Warp &warp, unsigned, unsigned) -> Word {
       return warp.team().dynamic_shared_bytes; }},
    {"%warpid", false, false, [](const Warp &warp, unsigned, unsigned) -> Word { return warp.index(); }},
    {"WARP_SZ", false, false, [](const Warp &, unsigned, unsigned) -> Word { return warp_size; }},
    {"%laneid", false, true, [](const Warp &, unsigned lane, unsigned) -> Word { return lane; }},
    {"%lanemask_eq", false, true, [](const Warp &, unsigned lane, unsigned) -> Word { return 1U << lane; }},
    {"%lanemask_lt", false, true, [](const Warp &, unsigned lane, unsigned) -> Word { return (1U << lane) - 1; }},
    {"%lanemask_le", false, true, [](const Warp &, unsigned lane, unsigned) -> Word { return (2U << lane) - 1; }},
    {"%lanemask_ge", false, true, [](const Warp &, unsigned lane, unsigned) -> Word { return all_lanes << lane; }},
    {"%lanemask_gt", false, true, [](const Warp &, unsigned lane, unsigned) -> Word { return ~1U << lane; }},
    {"%clock", false, false, [](const Warp &, unsigned, unsigned) { return low_bits(nanoseconds(), 32); }},
    {"%clock64", false, false, [](const Warp &, unsigned, unsigned) { return nanoseconds(); }},
    {"%globaltimer", false, false, [](const Warp &, unsigned, unsigned) { return nanoseconds(); }},
};
// clang-format on

const Instruction *run_special(Warp &warp, const Instruction *instruction) {
  const SpecialRegister &special = special_registers[instruction->modifiers.variant];
  const auto axis = static_cast<unsigned>(instruction->sources[0].constant);
  // GCC's blocks are one warp wide, and its every function prologue reads %tid.y.
  const bool same_row = axis > 0 && warp.team().block[0] % warp_size == 0;
  if (!special.varies || same_row) {
    warp.registers.write(instruction->destination, special.read(warp, 0, axis));
  } else if (special.has_axis && warp.team().block[0] % warp_size == 0) {
    // So the warp is a part of one row, and needs no division for each lane.
    const Word first = special.read(warp, 0, axis);
    LaneValues values;
    for (unsigned lane = 0; lane < warp_size; ++lane)
      values[lane] = first + lane;
    warp.registers.write(instruction->destination, values);
  } else {
    LaneValues values;
    for_each_lane(warp.registers.active(),
                  [&](unsigned lane) { values[lane] = special.read(warp, lane, axis); });
    warp.registers.write(instruction->destination, values);
  }
  return instruction + 1;
}

} // namespace

const Instruction *run_move(Warp &warp, const Instruction *instruction) {
  warp.registers.copy(instruction->destination, instruction->sources[0]);
  return instruction + 1;
}

SlotIndex emit_local_frame(Translator &translator) {
  return translator.emit(run_local_frame, translator.temporary()).destination;
}

std::optional<Operand> emit_special_register(Translator &translator, const Argument &argument) {
  const auto *special = std::ranges::find(special_registers, argument.name, &SpecialRegister::name);
  if (special == std::end(special_registers) || special->has_axis == argument.component.empty())
    return std::nullopt;
  const std::size_t axis =
      special->has_axis ? std::string_view(".x.y.z").find(argument.component) : 0;
  if (axis == std::string_view::npos || (special->has_axis && argument.component.size() != 2))
    return std::nullopt;
  const Modifiers which{.variant = static_cast<std::uint8_t>(special - special_registers)};
  return Operand{
      translator.emit(run_special, translator.temporary(), {{zero_slot, axis / 2}}, which)
          .destination};
}

bool translate_move(Translator &translator, Statement &statement) {
  if (statement.opcode() == "mov") {
    translate_mov(translator, statement);
  } else if (statement.opcode() == "cvta") {
    translate_cvta(translator, statement);
  } else if (statement.opcode() == "isspacep" && statement.take(".const")) {
    emit_plain(translator, statement, run_is_constant, {u64_type});
  } else if (statement.opcode() == "isspacep") {
    constexpr std::array spaces{Space::global, Space::shared, Space::local};
    emit_plain(translator, statement, compute<is_in_space>, {u64_type},
               {.space = spaces.at(statement.take_one({".global", ".shared", ".local"}))});
  } else {
    return false;
  }
  return true;
}

} // namespace gangway::simulator::ptx
