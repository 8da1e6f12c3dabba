/// The syntax tree of one PTX function: basic blocks of instructions on untyped registers. Plain
/// values, each used by one thread.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::optimizer {

using Register = std::uint32_t;
using BlockId = std::uint32_t;

struct Operand {
  /// `special` is a register of the hardware's, such as `%laneid`.
  enum class Kind : std::uint8_t { none, reg, integer, single_bits, double_bits, symbol, special };

  Operand() = default;
  Operand(Register number) : kind(Kind::reg), bits(number) {}
  Operand(Kind its_kind, std::uint64_t its_bits, std::string_view its_name = {})
      : kind(its_kind), bits(its_bits), name(its_name) {}

  bool is_register() const { return kind == Kind::reg; }
  Register reg() const { return static_cast<Register>(bits); }
  bool operator==(const Operand &) const = default;

  Kind kind = Kind::none;
  /// The register's number, the constant, or the offset from the symbol.
  std::uint64_t bits = 0;
  std::string name;
};

inline Operand integer(std::int64_t value) {
  return {Operand::Kind::integer, static_cast<std::uint64_t>(value)};
}
inline Operand symbol(std::string_view name) { return {Operand::Kind::symbol, 0, name}; }
inline Operand special(std::string_view name) { return {Operand::Kind::special, 0, name}; }

enum class Effect : std::uint8_t {
  /// The outputs follow from the inputs, so it may be moved, shared or dropped.
  none,
  /// It may only be dropped.
  reads,
  /// It stays where it is.
  writes,
};

/// The operands of `.loc`. File 0 is none.
struct SourceLine {
  std::uint32_t file = 0;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  bool operator==(const SourceLine &) const = default;
};

/// An instruction of PTX, or one of these:
///
/// | Opcode            | Meaning |
/// |---|---|
/// | `param`           | The parameter whose index is `offset`. |
/// | `call.R.A.B`      | Calls the first input. R is the result's type or `void`; A and B follow. |
/// | `phi`             | The input that goes with the block in `sources` that control came from. |
/// | `jump`, `branch`  | End a block. `branch` takes the first successor if its input is true. |
/// | `update.OP`       | An atomic update by the operation OP, with the operands of `atom`. |
/// | `assume.CMP.TYPE` | Tells `simplify` that the comparison of its inputs is true. |
/// | `probe`           | Does nothing, and lasts as long as its block can be reached. |
///
/// The first input of a memory access is its address. A vector is a list of registers.
struct Instruction {
  /// `ld` for `ld.shared.u32`.
  std::string_view name() const { return std::string_view(opcode).substr(0, opcode.find('.')); }
  bool is(std::string_view its_name) const { return name() == its_name; }
  /// `u32` for `ld.shared.u32`.
  std::string_view type() const { return std::string_view(opcode).substr(opcode.rfind('.') + 1); }
  bool is_guarded() const { return guard.is_register(); }
  bool calls(std::string_view callee) const { return is("call") && inputs[0].name == callee; }
  bool accesses_memory() const { return is("ld") || is("st") || is_atomic(); }
  bool is_atomic() const { return is("atom") || is("red") || is("update"); }

  std::string opcode;
  std::vector<Register> outputs;
  std::vector<Operand> inputs;
  /// Added to the address.
  std::int64_t offset = 0;
  /// If this predicate is false, the instruction does nothing and its outputs are undefined.
  Operand guard;
  Effect effect = Effect::none;
  SourceLine line;
  std::vector<BlockId> sources;
};

/// Empty for an opcode that the optimizer does not know.
std::optional<Effect> effect_of(std::string_view opcode);
/// The bits of a type such as `u32`, and 1 for `pred`. 0 if it is no type.
unsigned width_of_type(std::string_view type);
/// `b32` for 32, and `pred` for 1.
std::string untyped(unsigned width);
/// An instruction with its opcode's effect.
Instruction make(std::string opcode, std::vector<Register> outputs, std::vector<Operand> inputs);

struct Block {
  /// Phis come first.
  std::vector<Instruction> code;
  /// `jump`, `branch`, `ret` or `exit`.
  Instruction end{.opcode = "exit", .effect = Effect::writes};
  std::vector<BlockId> successors;

  void jump_to(BlockId next);
  void branch_on(Register condition, BlockId if_true, BlockId if_false);
};

/// Block 0 is the entry, and no block leads to it. A block keeps its number, and one that can no
/// longer be reached is left empty.
struct Function {
  Register add_register(unsigned width);
  BlockId add_block();
  /// Moves the block's instructions from `index` on, and its end, to a new block, and jumps there.
  /// Not for SSA form.
  BlockId split(BlockId block, std::size_t index);

  std::string name;
  /// Empty if it returns nothing.
  std::string result_type;
  std::vector<std::string> parameter_types;
  /// The variables that it declares, each as PTX without its semicolon.
  std::vector<std::string> declarations;
  /// The bits of each register.
  std::vector<std::uint8_t> widths;
  /// The registers whose names have no number, such as `%frame`. They hold until it is in SSA form.
  std::map<std::string, Register, std::less<>> named;
  std::deque<Block> blocks;
};

/// Visits a block's instructions and then its end.
template <class AnyBlock, class Visit>
void for_each_in_block(AnyBlock &block, Visit &&visit) {
  for (auto &instruction : block.code)
    visit(instruction);
  visit(block.end);
}

template <class AnyFunction, class Visit>
void for_each_instruction(AnyFunction &function, Visit visit) {
  for (auto &block : function.blocks)
    for_each_in_block(block, visit);
}

template <class Test>
bool any_instruction(const Function &function, Test test) {
  bool is_found = false;
  for_each_instruction(function,
                       [&](const Instruction &each) { is_found = is_found || test(each); });
  return is_found;
}

/// Visits the inputs and the guard that are registers.
template <class AnyInstruction, class Visit>
void for_each_use(AnyInstruction &instruction, Visit visit) {
  for (auto &input : instruction.inputs)
    if (input.is_register())
      visit(input);
  if (instruction.is_guarded())
    visit(instruction.guard);
}

/// Appends instructions to a block.
struct Builder {
  Instruction &emit(std::string opcode, std::vector<Register> outputs, std::vector<Operand> inputs);
  /// Gives the new register that holds the result.
  Register value(std::string opcode, unsigned width, std::vector<Operand> inputs);
  void copy(Register to, Operand from);
  Block &current() const { return function.blocks[block]; }
  /// Leaves for `target` if the condition is true, and otherwise goes on in a new block.
  void leave_if(Register condition, BlockId target);

  Function &function;
  BlockId block;
  SourceLine line;
};

} // namespace gangway::optimizer
