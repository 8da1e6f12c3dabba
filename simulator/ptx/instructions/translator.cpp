#include "simulator/ptx/instructions/translator.hpp"

#include "simulator/ptx/instructions/families.hpp"
#include "simulator/ptx/instructions/reconvergence.hpp"
#include "simulator/ptx/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>
#include <unordered_set>
#include <utility>

namespace gangway::simulator::ptx {
namespace {

SlotIndex slots_of(Space space, unsigned components, std::uint64_t size) {
  return space == Space::registers ? components : slots_for(size);
}

std::unique_ptr<Code> run_translator(Function &function, std::uint64_t &expansion_left,
                                     bool counts_execution) {
  Translator translator(function, expansion_left, counts_execution);
  std::unique_ptr<Code> code = translator.translate();
  expansion_left = translator.expansion_left();
  return code;
}

} // namespace

Translator::Translator(Function &function, std::uint64_t expansion_left, bool counts_execution)
    : function_(function), expansion_left_(expansion_left), counts_execution_(counts_execution),
      lexer_(function.source->body, function.source->body_line), code_(std::make_unique<Code>()) {
  code_->function = &function;
}

void Translator::fail(std::string_view reason) const {
  if (statement_ != nullptr)
    statement_->fail(reason);
  lexer_.fail(reason);
}

void Translator::expand(std::uint64_t count) {
  if (count > expansion_left_)
    fail(fmt::format("the program's parameters and branch targets expand beyond the limit of {} "
                     "words and one for each byte of its text",
                     spare_expansion));
  expansion_left_ -= count;
}

SlotIndex Translator::reserve(std::uint64_t slots) {
  if (slots > most_slots - next_slot_)
    fail(fmt::format("a function has more than the limit of {} registers", most_slots));
  const SlotIndex first = next_slot_;
  next_slot_ += static_cast<SlotIndex>(slots);
  code_->slots = std::max(code_->slots, next_slot_);
  return first;
}

const Target &Translator::target() const {
  return target_for(function_.program->module_of(function_).target);
}

SlotIndex Translator::temporary() { return reserve(1); }

std::uint32_t Translator::reserve_local(const Variable &variable) {
  const std::uint64_t start = round_up(code_->local_bytes, variable.alignment);
  if (std::max<std::uint64_t>(start + variable.size, variable.alignment) > most_local_bytes ||
      variable.numbered != 0)
    fail(fmt::format("'{}' does not fit in local memory, whose limit is {} bytes", variable.name,
                     most_local_bytes));
  code_->local_bytes = static_cast<std::uint32_t>(start + variable.size);
  code_->local_alignment =
      std::max(code_->local_alignment, static_cast<std::uint32_t>(variable.alignment));
  return static_cast<std::uint32_t>(start);
}

/// Clang takes the address of a structure that is passed by value, and slots have none.
void Translator::copy_addressed_parameters() {
  const std::unordered_set<std::string_view> mentions(function_.source->mentions.begin(),
                                                      function_.source->mentions.end());
  for (Variable parameter : function_.source->parameters) {
    if (parameter.space != Space::parameter || !mentions.contains(parameter.name))
      continue;
    parameter.size = round_up(parameter.size, 8);
    parameter.alignment = std::max<std::uint64_t>(parameter.alignment, 8);
    Local &local = scopes_.back().names.at(parameter.name);
    local.copy = reserve_local(parameter);
    expand(slots_for(parameter.size));
    emit_local_copy(*this, local.place, slots_for(parameter.size), *local.copy);
    has_copied_parameters_ = true;
  }
}

bool Translator::reaches_copied_parameter(const Argument &address) const {
  const std::optional<Local> local = has_copied_parameters_ ? look_up(address.name) : std::nullopt;
  return local && (local->copy || local->space == Space::registers);
}

void Translator::declare(const Variable &variable) {
  Local local{variable.space,   variable.type, variable.components, variable.size, 0,
              variable.numbered};
  if (variable.size > most_local_bytes)
    fail(fmt::format("'{}' is larger than the limit of {} bytes", variable.name, most_local_bytes));
  if (variable.space == Space::local) {
    local.place = reserve_local(variable);
  } else {
    local.place = reserve(slots_of(local.space, local.components, local.size) *
                          std::max<std::uint64_t>(variable.numbered, 1));
  }
  if (!scopes_.back().names.emplace(variable.name, local).second)
    fail(fmt::format("'{}' is declared twice", variable.name));
}

std::optional<Translator::Local> Translator::look_up(std::string_view name) const {
  const std::string_view stem = stem_of(name);
  std::uint64_t number = most_slots;
  std::from_chars(stem.end(), name.end(), number);
  for (const auto &scope : std::views::reverse(scopes_)) {
    if (const auto found = scope.names.find(name);
        found != scope.names.end() && found->second.numbered == 0)
      return found->second;
    if (const auto found = scope.names.find(stem);
        found != scope.names.end() && number < found->second.numbered) {
      Local local = found->second;
      local.place += number * slots_of(local.space, local.components, local.size);
      return local;
    }
  }
  return std::nullopt;
}

SlotIndex Translator::register_slot(const Local &local, const Argument &argument) const {
  if (local.space != Space::registers)
    fail(fmt::format("the software device needs a register where '{}' is", argument.name));
  if (argument.component.empty() && local.components == 1)
    return local.place;
  const std::size_t component = argument.component.size() == 2
                                    ? std::string_view("xyzw").find(argument.component[1])
                                    : std::string_view::npos;
  if (component >= local.components || local.components == 1)
    fail(fmt::format("'{}{}' is not a scalar", argument.name, argument.component));
  return local.place + static_cast<SlotIndex>(component);
}

Operand Translator::source(const Argument &argument, Type type) {
  if (argument.kind != Argument::Kind::value)
    fail("expected a register or a constant");
  const std::uint64_t offset = argument.literal.bits + (argument.negated ? 1 : 0);
  if (argument.name.empty())
    return {zero_slot, literal_bits(argument.literal, type) + (argument.negated ? 1 : 0)};
  if (const std::optional<Local> local = look_up(argument.name)) {
    if (local->space == Space::local || local->copy)
      return {emit_local_frame(*this), local->copy.value_or(local->place) + offset};
    return {register_slot(*local, argument), offset};
  }
  if (const Symbol *symbol = function_.program->resolve(function_, argument.name))
    return {zero_slot, symbol->address + offset};
  if (const auto special = emit_special_register(*this, argument))
    return *special;
  fail(
      fmt::format("'{}{}' is not declared, or is a special register that the software device lacks",
                  argument.name, argument.component));
}

SlotIndex Translator::destination(const Argument &argument) {
  if (argument.kind != Argument::Kind::value || argument.name.empty() || argument.negated ||
      argument.literal.bits != 0)
    fail("expected a register");
  if (argument.name == "_")
    return temporary();
  const std::optional<Local> local = look_up(argument.name);
  if (!local)
    fail(fmt::format("'{}' is not a declared register", argument.name));
  return register_slot(*local, argument);
}

namespace {

std::vector<Argument> components_of(const Argument &argument, unsigned count) {
  if (argument.kind == Argument::Kind::vector)
    return argument.parts;
  std::vector<Argument> parts(count, argument);
  constexpr std::array<std::string_view, 4> names{".x", ".y", ".z", ".w"};
  for (unsigned index = 0; count > 1 && index < count; ++index)
    parts[index].component = names.at(index);
  return parts;
}

} // namespace

unsigned Translator::vector_length(const Argument &argument) const {
  if (argument.kind == Argument::Kind::vector)
    return static_cast<unsigned>(argument.parts.size());
  const std::optional<Local> local = look_up(argument.name);
  const bool is_whole_vector = local && local->space == Space::registers && local->components > 1 &&
                               argument.component.empty();
  return is_whole_vector ? local->components : 0;
}

std::vector<Operand> Translator::sources(const Argument &argument, Type type, unsigned count) {
  std::vector<Operand> operands;
  for (const Argument &part : components_of(argument, count))
    operands.push_back(source(part, type));
  if (operands.size() != count)
    fail(fmt::format("expected {} components", count));
  return operands;
}

std::vector<SlotIndex> Translator::destinations(const Argument &argument, unsigned count) {
  std::vector<SlotIndex> slots;
  for (const Argument &part : components_of(argument, count))
    slots.push_back(destination(part));
  if (slots.size() != count)
    fail(fmt::format("expected {} components", count));
  return slots;
}

Operand Translator::address(const Argument &argument, Space space) {
  if (argument.kind != Argument::Kind::address)
    fail("expected an address in brackets");
  Argument value = argument;
  value.kind = Argument::Kind::value;
  Operand operand = source(value, u64_type);

  Space home = Space::registers;
  if (const std::optional<Local> local = look_up(argument.name))
    home = local->copy ? Space::local : local->space;
  else if (const Symbol *symbol = function_.program->resolve(function_, argument.name))
    home = symbol->space;
  if (space == Space::generic)
    operand.constant += window_of(home);
  else if (home != Space::registers && home != space)
    fail(fmt::format("'{}' is in another state space", argument.name));
  return operand;
}

std::optional<std::pair<SlotIndex, std::uint64_t>>
Translator::parameter(std::string_view name) const {
  const std::optional<Local> local = look_up(name);
  if (!local || local->space != Space::parameter)
    return std::nullopt;
  return std::pair(local->place, local->size);
}

Function *Translator::function_named(std::string_view name) const {
  const Symbol *symbol = look_up(name) ? nullptr : function_.program->resolve(function_, name);
  return symbol != nullptr ? symbol->function : nullptr;
}

Instruction &Translator::emit(Handler handler, SlotIndex destination,
                              std::initializer_list<Operand> sources, Modifiers modifiers) {
  Instruction &instruction = code_->instructions.emplace_back();
  instruction.run = guard_ ? run_guarded : handler;
  if (guard_) {
    instruction.guarded = handler;
    instruction.guard = *guard_;
  }
  instruction.destination = destination;
  std::ranges::copy(sources, instruction.sources.begin());
  instruction.modifiers = modifiers;
  instruction.code = code_.get();
  instruction.ptx_line = statement_ != nullptr ? statement_->line() : lexer_.peek().line;
  instruction.source_file = source_file_;
  instruction.source_line = source_line_;
  return instruction;
}

void Translator::emit_counter(Handler counter, Operand operand, Modifiers modifiers) {
  if (!counts_execution_)
    return;
  const std::optional<Operand> guard = std::exchange(guard_, std::nullopt);
  emit(counter, zero_slot, {guard.value_or(Operand{zero_slot, 1}), operand}, modifiers);
  guard_ = guard;
}

void Translator::emit_jump(std::string_view label) {
  const std::size_t index = code_->instructions.size();
  Instruction &jump = emit(run_jump);
  jump.flow = Instruction::Flow::jump;
  if (guard_)
    jump.run = run_guarded_jump;
  if (label.empty())
    returns_.push_back(index);
  else
    scopes_.back().jumps.emplace_back(index, label);
}

const std::vector<std::string_view> &Translator::branch_targets(std::string_view name) const {
  for (const auto &scope : std::views::reverse(scopes_))
    if (const auto found = scope.branch_targets.find(name); found != scope.branch_targets.end())
      return found->second;
  fail(fmt::format("'{}' is not a list of branch targets", name));
}

void Translator::emit_jump_if(Handler test, Operand a, Operand b, std::string_view label) {
  const std::optional<Operand> guard = std::exchange(guard_, std::nullopt);
  guard_ =
      Operand{emit(test, temporary(), {a, b, guard.value_or(Operand{zero_slot, 1})}).destination};
  emit_jump(label);
  guard_ = guard;
}

void Translator::open_scope() {
  // The first scope is that of the parameters.
  if (scopes_.size() > most_nested_blocks)
    fail(fmt::format("blocks are nested deeper than the limit of {}", most_nested_blocks));
  scopes_.push_back({.first_slot = next_slot_});
}

void Translator::close_scope() {
  const Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  next_slot_ = scope.first_slot;
  for (const auto &[index, label] : scope.jumps) {
    if (const auto found = scope.labels.find(label); found != scope.labels.end())
      jumps_.emplace_back(index, found->second);
    else if (!scopes_.empty())
      scopes_.back().jumps.emplace_back(index, label);
    else
      throw BadCode(fmt::format("line {}: there is no label '{}'",
                                code_->instructions[index].ptx_line, label));
  }
}

void Translator::translate_directive() {
  const int line = lexer_.peek().line;
  if (lexer_.accept(".loc")) {
    source_file_ = static_cast<std::uint32_t>(lexer_.expect_count());
    source_line_ = static_cast<std::uint32_t>(lexer_.expect_count());
    lexer_.expect_count();
    if (lexer_.at(","))
      lexer_.skip_rest_of_line(line);
  } else if (lexer_.at(".file")) {
    lexer_.skip_rest_of_line(line);
  } else if (lexer_.at(".pragma") || lexer_.at(".callprototype")) {
    while (lexer_.take().text != ";") {
    }
  } else if (space_named(lexer_.peek().text)) {
    for (const Variable &variable : parse_variables(lexer_))
      if (variable.space >= Space::local)
        declare(variable);
  } else {
    lexer_.fail_expecting("a directive that the software device has");
  }
}

void Translator::translate_statement() {
  guard_.reset();
  if (lexer_.accept("@")) {
    const bool negated = lexer_.accept("!");
    guard_ = Operand{destination({.name = lexer_.expect_name()}), negated ? 1U : 0U};
  }
  if (!lexer_.at(Token::Kind::name))
    lexer_.fail_expecting("an instruction");
  const Token word = lexer_.take();
  if (!guard_ && lexer_.accept(":")) {
    if (!scopes_.back().labels.emplace(word.text, code_->instructions.size()).second)
      fail(fmt::format("the label '{}' is defined twice", word.text));
    if (lexer_.accept(".branchtargets")) {
      do
        scopes_.back().branch_targets[word.text].push_back(lexer_.expect_name());
      while (lexer_.accept(","));
      lexer_.expect(";");
    }
    return;
  }

  Statement statement(word, lexer_);
  statement_ = &statement;
  emit_statement_counters(*this, statement);
  const SlotIndex first_temporary = next_slot_;
  if (guard_ && statement.size() > 0 && statement[0].kind == Argument::Kind::pair) {
    // Two results take two instructions, and the first may overwrite the guard.
    const Operand guard = *guard_;
    guard_.reset();
    guard_ = Operand{emit(run_move, temporary(), {guard}).destination};
  }
  const bool known = std::ranges::any_of(
      instruction_families, [&](const auto family) { return family(*this, statement); });
  statement_ = nullptr;
  next_slot_ = first_temporary;
  if (!known)
    statement.unknown();
  statement.expect_all_taken();
}

void Translator::finish() {
  // One way out of the function, so that lanes which return early wait for the others.
  std::vector<Instruction> &instructions = code_->instructions;
  if (!returns_.empty() && returns_.back() + 1 == instructions.size()) {
    returns_.pop_back();
    instructions.pop_back();
  }
  guard_.reset();
  emit(run_return).flow = Instruction::Flow::leave;
  for (const std::size_t index : returns_)
    instructions[index].target = &instructions.back();
  for (const auto &[from, to] : jumps_)
    instructions[from].target = &instructions[std::min(to, instructions.size() - 1)];
  find_reconvergence_points(instructions);
  code_->local_bytes =
      static_cast<std::uint32_t>(round_up(code_->local_bytes, 16)) + code_->local_alignment - 16;
}

std::unique_ptr<Code> Translator::translate() try {
  open_scope();
  for (const Variable &result : function_.source->results)
    declare(result);
  code_->result_slots = next_slot_ - first_result_slot;
  for (const Variable &parameter : function_.source->parameters)
    declare(parameter);
  code_->parameter_slots = next_slot_ - first_result_slot - code_->result_slots;
  carry_flag_ = reserve(1);
  copy_addressed_parameters();

  while (!lexer_.at(Token::Kind::end)) {
    if (lexer_.accept("{"))
      open_scope();
    else if (scopes_.size() > 1 && lexer_.accept("}"))
      close_scope();
    else if (lexer_.at(Token::Kind::dotted))
      translate_directive();
    else
      translate_statement();
  }
  while (!scopes_.empty())
    close_scope();
  finish();
  return std::move(code_);
} catch (const BadCode &error) {
  throw BadCode(fmt::format("in {}, {}", function_.source->name, error.what()));
}

std::unique_ptr<Code> translate_function(Function &function, std::uint64_t &expansion_left) {
  return run_translator(function, expansion_left, false);
}

std::unique_ptr<Code> translate_with_counters(Function &function, std::uint64_t &expansion_left) {
  return run_translator(function, expansion_left, true);
}

} // namespace gangway::simulator::ptx
