#pragma once

#include "simulator/ptx/instructions/statement.hpp"
#include "simulator/ptx/program.hpp"
#include "simulator/ptx/target.hpp"

#include <memory>
#include <unordered_map>

namespace gangway::simulator::ptx {

/// Turns one function's text into Code. It keeps the scopes and resolves operands; the instruction
/// families call back into it to emit each statement. Used once, by one thread. Throws BadCode.
class Translator {
public:
  /// `expansion_left` is the program's budget (see `spare_expansion`).
  Translator(Function &function, std::uint64_t expansion_left, bool counts_execution);
  std::unique_ptr<Code> translate();
  std::uint64_t expansion_left() const { return expansion_left_; }
  /// Call before making or visiting this many things that the statement's text does not spell out.
  void expand(std::uint64_t count);

  /// A register, literal, special register, or the address of a symbol within its space.
  Operand source(const Argument &argument, Type type);
  SlotIndex destination(const Argument &argument);
  /// How many components `{a, b}` or a whole vector register has; 0 for anything else.
  unsigned vector_length(const Argument &argument) const;
  /// The components of `{a, b}`, of a vector register, or of a scalar if `count` is 1.
  std::vector<Operand> sources(const Argument &argument, Type type, unsigned count);
  std::vector<SlotIndex> destinations(const Argument &argument, unsigned count);
  /// `[address]`, for an access to `space`.
  Operand address(const Argument &argument, Space space);
  /// The first slot and the size in bytes of a `.param` variable; empty for any other name.
  std::optional<std::pair<SlotIndex, std::uint64_t>> parameter(std::string_view name) const;
  /// True if `[address]` of an `ld.param` leads to the copy that a parameter has in local memory
  /// when the function takes its address.
  bool reaches_copied_parameter(const Argument &address) const;
  /// Null if the name is not a function's.
  Function *function_named(std::string_view name) const;
  /// The record for the module's `.target`.
  const Target &target() const;
  /// Lives until the end of the statement.
  SlotIndex temporary();
  SlotIndex carry_flag() const { return carry_flag_; }

  /// Appends an instruction under the statement's guard. The reference dies with the next one.
  Instruction &emit(Handler handler, SlotIndex destination = zero_slot,
                    std::initializer_list<Operand> sources = {}, Modifiers modifiers = {});
  /// Appends a record that only counts, if execution is counted. It never makes lanes diverge: all
  /// running lanes pass it, and its sources are the statement's guard and `operand`.
  void emit_counter(Handler counter, Operand operand = {}, Modifiers modifiers = {});
  /// Appends a jump to a label, or to the function's end if `label` is empty.
  void emit_jump(std::string_view label);
  /// The labels of a `.branchtargets` list.
  const std::vector<std::string_view> &branch_targets(std::string_view name) const;
  /// Appends a jump for the lanes in which the guard holds and `test` of `a` and `b` gives true.
  /// `test` takes the guard as its third source.
  void emit_jump_if(Handler test, Operand a, Operand b, std::string_view label);
  Call &add_call() { return code_->calls.emplace_back(); }

private:
  struct Local {
    Space space;
    Type type;
    unsigned components;
    std::uint64_t size;
    std::uint32_t place; ///< a slot, or an offset in local memory
    std::uint64_t numbered;
    std::optional<std::uint32_t> copy; ///< a parameter's offset in local memory
  };
  struct Scope {
    std::unordered_map<std::string_view, Local> names;
    std::unordered_map<std::string_view, std::size_t> labels;
    std::unordered_map<std::string_view, std::vector<std::string_view>> branch_targets;
    std::vector<std::pair<std::size_t, std::string_view>> jumps;
    SlotIndex first_slot;
  };

  void declare(const Variable &variable);
  std::uint32_t reserve_local(const Variable &variable);
  void copy_addressed_parameters();
  std::optional<Local> look_up(std::string_view name) const;
  SlotIndex reserve(std::uint64_t slots);
  SlotIndex register_slot(const Local &local, const Argument &argument) const;
  void open_scope();
  void close_scope();
  void translate_directive();
  void translate_statement();
  void finish();
  [[noreturn]] void fail(std::string_view reason) const;

  Function &function_;
  std::uint64_t expansion_left_;
  bool counts_execution_;
  Lexer lexer_;
  std::unique_ptr<Code> code_;
  std::vector<Scope> scopes_;
  std::vector<std::pair<std::size_t, std::size_t>> jumps_; ///< instruction to instruction
  std::vector<std::size_t> returns_;
  SlotIndex next_slot_ = first_result_slot;
  SlotIndex carry_flag_ = zero_slot;
  bool has_copied_parameters_ = false;
  const Statement *statement_ = nullptr;
  std::optional<Operand> guard_;
  std::uint32_t source_file_ = 0;
  std::uint32_t source_line_ = 0;
};

/// The `Program::Translate` that a program is usually given.
std::unique_ptr<Code> translate_function(Function &function, std::uint64_t &expansion_left);
/// The same, with records that count instructions, sectors and fences in `TeamContext::counts`.
std::unique_ptr<Code> translate_with_counters(Function &function, std::uint64_t &expansion_left);

} // namespace gangway::simulator::ptx
