/// The instruction set, one family to a file. A family returns false for a statement that is not
/// its own, and otherwise emits it or throws BadCode.
#pragma once

#include "simulator/ptx/instructions/translator.hpp"

namespace gangway::simulator::ptx {

bool translate_move(Translator &translator, Statement &statement);
bool translate_memory(Translator &translator, Statement &statement);
bool translate_control(Translator &translator, Statement &statement);
bool translate_compare(Translator &translator, Statement &statement);
bool translate_convert(Translator &translator, Statement &statement);
bool translate_atomic(Translator &translator, Statement &statement);
bool translate_collective(Translator &translator, Statement &statement);
bool translate_floating(Translator &translator, Statement &statement);
bool translate_carry(Translator &translator, Statement &statement);
bool translate_integer(Translator &translator, Statement &statement);
bool translate_bit_field(Translator &translator, Statement &statement);
bool translate_stack(Translator &translator, Statement &statement);

/// Floating point and carry come before integer, which takes the opcodes they share for its own.
inline constexpr std::array instruction_families{
    translate_move,    translate_memory,  translate_control,    translate_compare,
    translate_convert, translate_atomic,  translate_collective, translate_floating,
    translate_carry,   translate_integer, translate_bit_field,  translate_stack};

const Instruction *run_move(Warp &warp, const Instruction *instruction);
const Instruction *run_guarded(Warp &warp, const Instruction *instruction);
const Instruction *run_jump(Warp &warp, const Instruction *instruction);
const Instruction *run_guarded_jump(Warp &warp, const Instruction *instruction);
const Instruction *run_return(Warp &warp, const Instruction *instruction);

/// The handler of `mul.lo` or `mul.hi`.
Handler product_handler(Type type, bool high);
/// Copies slots to the function's local memory, from `offset` on.
void emit_local_copy(Translator &translator, SlotIndex first, SlotIndex count,
                     std::uint32_t offset);
/// Puts the start of the function's local memory in a temporary.
SlotIndex emit_local_frame(Translator &translator);
/// Empty if the argument names no special register.
std::optional<Operand> emit_special_register(Translator &translator, const Argument &argument);
/// Counts a statement as a warp instruction, and as a system fence if it is one. Call it before the
/// statement's own records are emitted, so that a jump to the statement reaches the counter.
void emit_statement_counters(Translator &translator, const Statement &statement);
/// Counts the sectors of global memory that the access which follows will touch.
void emit_sector_counter(Translator &translator, Operand address, Space space, bool is_load);

} // namespace gangway::simulator::ptx
