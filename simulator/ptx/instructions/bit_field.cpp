// Fields of bits and bytes within a word: bfe, bfi, bfind and prmt.
#include "simulator/ptx/instructions/compute.hpp"

#include <algorithm>

namespace gangway::simulator::ptx {
namespace {

using Word = std::uint64_t;

Word ones(unsigned count) { return count < 64 ? (Word{1} << count) - 1 : ~Word{0}; }

unsigned width_of(Modifiers modifiers) { return modifiers.type.bytes * 8U; }

/// A signed field that runs over the top of the word takes the word's sign.
Word extract(Word whole, std::uint8_t position, std::uint8_t length, Modifiers modifiers) {
  const unsigned width = width_of(modifiers);
  const unsigned end = std::min(unsigned{position} + length, width);
  const Word inside = position < end ? ones(end - position) : 0;
  const Word field = whole >> position % 64 & inside;
  const bool negative = modifiers.type.is_signed() && length != 0 && (whole >> (end - 1) & 1) != 0;
  return (negative ? field | ~inside : field) & ones(width);
}

/// `bfi` has four sources, so these two travel as one.
unsigned join_bytes(std::uint8_t position, std::uint8_t length) { return length * 256U + position; }

Word insert(Word field, Word whole, unsigned place, Modifiers modifiers) {
  const unsigned position = place % 256;
  const Word mask = position < 64 ? ones(place / 256) << position : 0;
  return ((whole & ~mask) | (field << position % 64 & mask)) & ones(width_of(modifiers));
}

/// The variant is 1 for `.shiftamt`.
std::uint32_t find_top_bit(Word value, Modifiers modifiers) {
  const unsigned width = width_of(modifiers);
  if (modifiers.type.is_signed() && (value >> (width - 1) & 1) != 0)
    value = ~value;
  const auto length = static_cast<unsigned>(std::bit_width(value & ones(width)));
  return modifiers.variant != 0 && length != 0 ? width - length : length - 1;
}

/// Each named mode of `prmt` is a choice among four selectors of the general form.
constexpr std::uint16_t mode_selectors[][4] = {
    {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
    {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
    {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};

/// The variant is 0, or one more than the index of the mode.
std::uint32_t permute(std::uint32_t low, std::uint32_t high, std::uint32_t selector,
                      Modifiers modifiers) {
  if (modifiers.variant != 0)
    selector = mode_selectors[modifiers.variant - 1][selector % 4];
  const Word bytes = Word{high} << 32 | low;
  std::uint32_t result = 0;
  for (unsigned shift = 0; shift < 32; shift += 8, selector >>= 4) {
    const auto byte = static_cast<std::uint32_t>(bytes >> selector % 8 * 8 & 0xff);
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << shift;
  }
  return result;
}

/// 32 or 64 bits: untyped for `bfi`, and integers for the others.
Type take_word_type(Statement &statement) {
  const Type type = statement.take_type();
  if (type.bytes < 4 || type.is_real() ||
      (type.kind == Type::Kind::bits) != (statement.opcode() == "bfi"))
    statement.unknown();
  return type;
}

void translate_insert(Translator &translator, Statement &statement) {
  const Type type = take_word_type(statement);
  statement.expect_size(5);
  const Operand field = translator.source(statement[1], type);
  const Operand whole = translator.source(statement[2], type);
  const Operand position = translator.source(statement[3], u32_type);
  const Operand length = translator.source(statement[4], u32_type);
  const SlotIndex place = translator.temporary();
  translator.emit(compute<join_bytes>, place, {position, length});
  translator.emit(compute<insert>, translator.destination(statement[0]), {field, whole, {place}},
                  {.type = type});
}

} // namespace

bool translate_bit_field(Translator &translator, Statement &statement) {
  const std::string_view opcode = statement.opcode();
  if (opcode == "bfe") {
    const Type type = take_word_type(statement);
    emit_plain(translator, statement, compute<extract>, {type, u32_type, u32_type}, {.type = type});
  } else if (opcode == "bfi") {
    translate_insert(translator, statement);
  } else if (opcode == "bfind") {
    const Type type = take_word_type(statement);
    emit_plain(translator, statement, compute<find_top_bit>, {type},
               {.type = type, .variant = static_cast<std::uint8_t>(statement.take(".shiftamt"))});
  } else if (opcode == "prmt") {
    statement.take_one({".b32"});
    const auto mode = statement.take_any({".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"});
    emit_plain(translator, statement, compute<permute>, {u32_type, u32_type, u32_type},
               {.variant = static_cast<std::uint8_t>(mode ? *mode + 1 : 0)});
  } else {
    return false;
  }
  return true;
}

} // namespace gangway::simulator::ptx
