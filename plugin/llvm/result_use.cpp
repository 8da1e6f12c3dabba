#include "plugin/llvm/result_use.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

namespace gangway::llvm {
namespace {

/// What one instruction means for the value in `%rax`.
enum class Effect { none, reads, drops, jumps, branches, unknown };

/// How an instruction uses the operands of its ModRM byte.
enum class Form {
  reads_both,
  /// From the register or memory to the register.
  loads,
  /// From the register to the register or memory.
  stores,
  /// The register field is part of the opcode, and the other operand is read.
  reads_one,
  /// The register field is part of the opcode, and the other operand is only written.
  writes_one,
  /// The instruction's registers are vector or x87 registers.
  vector,
};

bool is_between(unsigned value, unsigned first, unsigned last) {
  return value >= first && value <= last;
}

/// Decodes one instruction. It knows the moves, arithmetic and jumps that follow a call.
class Instruction {
public:
  Instruction(std::span<const std::uint8_t> code, std::size_t offset) : code_(code), next_(offset) {
    effect_ = decode();
    if (next_ > code_.size())
      effect_ = Effect::unknown;
  }

  Effect effect() const { return effect_; }
  std::size_t next() const { return next_; }
  /// Where a jump or a branch leads.
  std::size_t target() const { return next_ + displacement_; }
  /// `cmp $0, %eax`, as unoptimised code has it.
  bool compares_with_zero() const { return compares_with_zero_; }

private:
  enum RexBit : unsigned { rex_base = 1, rex_index = 2, rex_register = 4, rex_wide = 8 };

  unsigned peek() const { return next_ < code_.size() ? code_[next_] : 0; }
  unsigned take() {
    const unsigned byte = peek();
    ++next_;
    return byte;
  }
  std::int64_t take_signed(int bytes) {
    std::uint64_t value = 0;
    for (int index = 0; index < bytes; ++index)
      value |= std::uint64_t{take()} << 8 * index;
    const int unused_bits = 64 - 8 * bytes;
    return static_cast<std::int64_t>(value << unused_bits) >> unused_bits;
  }
  int word_bytes() const { return has_short_operands_ ? 2 : 4; }
  bool is_rax(unsigned field, RexBit extension) const {
    return (field & 7) == 0 && (rex_ & extension) == 0;
  }

  /// Takes the rest of a memory operand. True if `%rax` is part of its address.
  bool take_address(unsigned modrm) {
    const unsigned mode = modrm >> 6;
    const bool has_index = (modrm & 7) == 4;
    const unsigned base = has_index ? take() : modrm;
    if (mode == 1)
      next_ += 1;
    else if (mode == 2 || (base & 7) == 5)
      next_ += 4;
    return is_rax(base, rex_base) || (has_index && is_rax(base >> 3, rex_index));
  }

  Effect take_operands(Form form, int immediate_bytes = 0) {
    const unsigned modrm = take();
    const bool is_direct = modrm >> 6 == 3;
    const bool is_in_address = !is_direct && take_address(modrm);
    next_ += immediate_bytes;
    if (is_in_address)
      return Effect::reads;
    const bool in_register = is_rax(modrm >> 3, rex_register);
    const bool in_other = is_direct && is_rax(modrm, rex_base);
    const auto effect = [](bool is_source, bool is_destination) {
      if (is_source)
        return Effect::reads;
      return is_destination ? Effect::drops : Effect::none;
    };
    switch (form) {
    case Form::reads_both: return effect(in_register || in_other, false);
    case Form::loads: return effect(in_other, in_register);
    case Form::stores: return effect(in_register, in_other);
    case Form::reads_one: return effect(in_other, false);
    case Form::writes_one: return effect(false, in_other);
    case Form::vector: break;
    }
    return Effect::none;
  }

  Effect take_jump(Effect kind, int bytes) {
    displacement_ = take_signed(bytes);
    return kind;
  }

  /// The opcodes after 0x0f that SSE and AVX share.
  Effect decode_vector(unsigned opcode) {
    if (is_between(opcode, 0x10, 0x17) || opcode == 0x28 || opcode == 0x29 || opcode == 0x2e ||
        opcode == 0x2f || is_between(opcode, 0x51, 0x6d) || opcode == 0x6f || opcode == 0x76 ||
        opcode == 0x7f || (is_between(opcode, 0xd0, 0xfe) && opcode != 0xd7))
      return take_operands(Form::vector);
    if (is_between(opcode, 0x70, 0x73) || opcode == 0xc2 || opcode == 0xc6)
      return take_operands(Form::vector, 1);
    if (opcode == 0x2a || opcode == 0x6e) // from a general register
      return take_operands(Form::reads_one);
    return opcode == 0x77 ? Effect::none : Effect::unknown; // vzeroupper
  }

  Effect decode_vex(bool is_long) {
    if (is_long) {
      const unsigned extensions = take();
      if ((extensions & 0x1f) != 1)
        return Effect::unknown;
      rex_ = ~extensions >> 5 & 7;
    }
    take();
    return decode_vector(take());
  }

  Effect decode_two_bytes(unsigned opcode) {
    if (is_between(opcode, 0x80, 0x8f))
      return take_jump(Effect::branches, 4);
    if (is_between(opcode, 0x90, 0x9f)) // setcc
      return take_operands(Form::writes_one);
    if (is_between(opcode, 0x40, 0x4f) || opcode == 0xaf) // cmovcc, imul
      return take_operands(Form::reads_both);
    if ((opcode & 0xf6) == 0xb6) // movzx, movsx
      return take_operands(Form::loads);
    if (opcode == 0x1e || opcode == 0x1f) { // endbr64, and the nop whose address means nothing
      take_operands(Form::vector);
      return Effect::none;
    }
    return decode_vector(opcode);
  }

  /// Opcode 0xff. No function gets an argument in `%rax` that its caller has not just put there.
  Effect decode_indirect() {
    constexpr unsigned jump_through_table = 0x25;
    const unsigned modrm = peek();
    const unsigned operation = modrm >> 3 & 7;
    if (take_operands(Form::reads_one) == Effect::reads)
      return Effect::reads;
    if (operation == 2 || modrm == jump_through_table)
      return Effect::drops;
    return operation < 2 || operation == 6 ? Effect::none : Effect::unknown; // inc, dec, push
  }

  /// Opcodes below 0x40: add, or, adc, sbb, and, sub, xor and cmp.
  Effect decode_arithmetic(unsigned opcode) {
    if ((opcode & 7) >= 4)
      return (opcode & 7) < 6 ? Effect::reads : Effect::unknown;
    const bool clears_rax = (opcode == 0x31 || opcode == 0x33) && peek() == 0xc0 &&
                            (rex_ & (rex_base | rex_register)) == 0;
    return clears_rax ? Effect::drops : take_operands(Form::reads_both);
  }

  Effect decode_one_byte(unsigned opcode) {
    const bool names_rax = is_rax(opcode, rex_base);
    if (opcode < 0x40)
      return decode_arithmetic(opcode);
    if (is_between(opcode, 0x50, 0x57)) // push
      return names_rax ? Effect::reads : Effect::none;
    if (is_between(opcode, 0x58, 0x5f)) // pop
      return names_rax ? Effect::drops : Effect::none;
    if (is_between(opcode, 0x70, 0x7f))
      return take_jump(Effect::branches, 1);
    if (is_between(opcode, 0xb0, 0xbf)) { // mov of a constant
      const int bytes = (rex_ & rex_wide) != 0 ? 8 : word_bytes();
      next_ += opcode < 0xb8 ? 1 : bytes;
      return names_rax ? Effect::drops : Effect::none;
    }
    if (is_between(opcode, 0xd8, 0xdf)) // x87
      return take_operands(Form::vector);
    switch (opcode) {
    case 0x63:                                    // movsxd
    case 0x8a:                                    // mov
    case 0x8b:                                    // mov
    case 0x8d: return take_operands(Form::loads); // lea
    case 0x69: return take_operands(Form::loads, word_bytes());
    case 0x6b: return take_operands(Form::loads, 1);
    case 0x88:
    case 0x89: return take_operands(Form::stores);
    case 0x84:
    case 0x85: return take_operands(Form::reads_both); // test
    case 0x80:
    case 0x83:
    case 0xc0:
    case 0xc1: return take_operands(Form::reads_one, 1);
    case 0x81: return take_operands(Form::reads_one, word_bytes());
    case 0xd1:
    case 0xd3:
    case 0xfe: return take_operands(Form::reads_one);
    case 0xf6: // test with a constant
      return (peek() >> 3 & 7) == 0 ? take_operands(Form::reads_one, 1) : Effect::unknown;
    case 0xc6: return take_operands(Form::writes_one, 1);
    case 0xc7: return take_operands(Form::writes_one, word_bytes());
    case 0x90: return names_rax ? Effect::none : Effect::unknown; // nop
    case 0xc3:                                                    // ret
    case 0xe8: return Effect::drops;                              // call
    case 0xe9: return take_jump(Effect::jumps, 4);
    case 0xeb: return take_jump(Effect::jumps, 1);
    case 0xff: return decode_indirect();
    default: return Effect::unknown;
    }
  }

  Effect decode() {
    constexpr std::array prefixes{0x2eU, 0x3eU, 0x64U, 0x66U, 0x67U, 0xf0U, 0xf2U, 0xf3U};
    while (std::ranges::count(prefixes, peek()) != 0)
      has_short_operands_ |= take() == 0x66;
    if (is_between(peek(), 0x40, 0x4f))
      rex_ = take();
    const unsigned opcode = take();
    if (opcode == 0x83 && peek() == 0xf8 && rex_ == 0) {
      take();
      compares_with_zero_ = take() == 0;
      return Effect::reads;
    }
    if (opcode == 0xc4 || opcode == 0xc5)
      return decode_vex(opcode == 0xc4);
    return opcode == 0x0f ? decode_two_bytes(take()) : decode_one_byte(opcode);
  }

  std::span<const std::uint8_t> code_;
  std::size_t next_;
  unsigned rex_ = 0;
  bool has_short_operands_ = false;
  bool compares_with_zero_ = false;
  std::int64_t displacement_ = 0;
  Effect effect_ = Effect::unknown;
};

} // namespace

ResultUse use_of_result(std::span<const std::uint8_t> code, std::size_t return_offset) {
  if (const Instruction first(code, return_offset); first.compares_with_zero()) {
    const Instruction second(code, first.next());
    return second.effect() == Effect::branches && second.target() == second.next()
               ? ResultUse::ignored
               : ResultUse::read;
  }
  constexpr std::size_t most_instructions = 1000;
  ResultUse use = ResultUse::ignored;
  std::set<std::size_t> seen;
  for (std::vector pending{return_offset}; !pending.empty();) {
    const std::size_t offset = pending.back();
    pending.pop_back();
    if (!seen.insert(offset).second)
      continue;
    if (seen.size() > most_instructions)
      return ResultUse::unknown;
    const Instruction instruction(code, offset);
    const Effect effect = offset < code.size() ? instruction.effect() : Effect::unknown;
    if (effect == Effect::reads)
      return ResultUse::read;
    if (effect == Effect::unknown)
      use = ResultUse::unknown;
    if (effect == Effect::jumps || effect == Effect::branches)
      pending.push_back(instruction.target());
    if (effect == Effect::none || effect == Effect::branches)
      pending.push_back(instruction.next());
  }
  return use;
}

} // namespace gangway::llvm
