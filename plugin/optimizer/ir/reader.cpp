#include "plugin/optimizer/ir/reader.hpp"

#include "formats/ptx/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace gangway::optimizer {
namespace {

using formats::ptx::Lexer;
using formats::ptx::Literal;
using formats::ptx::Token;
using Operands = std::vector<Operand>;

constexpr std::size_t most_registers = 4 * most_instructions;
constexpr std::size_t deepest_scope = 64;

/// What a name in a function stands for.
struct Binding {
  /// 0 for a variable in memory, and 2 for a vector.
  unsigned registers = 0;
  Register first = 0;
  std::string_view type;
};

/// Those that keep their value for as long as a thread lives.
bool is_fixed_special(std::string_view name) {
  constexpr std::string_view fixed[] = {"%tid", "%ntid", "%ctaid", "%nctaid", "%laneid"};
  return std::ranges::count(fixed, name.substr(0, name.find('.'))) != 0;
}

class Reader {
public:
  explicit Reader(std::string_view text) : lexer_(text) {}

  Function read() && {
    read_header();
    lexer_.expect("{");
    for (scopes_.emplace_back(); scopes_.size() > 1;)
      read_statement();
    end_with_return();
    for (const auto &[name, label] : labels_)
      if (!label.is_placed)
        lexer_.fail(fmt::format("there is no label {}", name));
    return std::move(function_);
  }

private:
  struct Label {
    BlockId block = 0;
    bool is_placed = false;
  };

  void read_header() {
    scopes_.emplace_back();
    function_.add_block();
    while (lexer_.accept(".visible") || lexer_.accept(".weak")) {
    }
    lexer_.expect(".func");
    if (lexer_.accept("(")) {
      const Binding result = read_parameter();
      function_.result_type = result.type;
      result_ = {result.first};
      lexer_.expect(")");
    }
    function_.name = lexer_.expect_name();
    if (lexer_.accept("(") && !lexer_.accept(")")) {
      do {
        const Binding parameter = read_parameter();
        builder_.emit("param", {parameter.first}, {}).offset =
            std::ssize(function_.parameter_types);
        function_.parameter_types.emplace_back(parameter.type);
      } while (lexer_.accept(","));
      lexer_.expect(")");
    }
    lexer_.accept(".noreturn");
  }

  Binding read_parameter() {
    if (!lexer_.accept(".reg"))
      lexer_.expect(".param");
    const std::string_view type = read_type();
    return declare(std::string(lexer_.expect_name()), type, 1);
  }

  std::string_view read_type() {
    if (!lexer_.at(Token::Kind::dotted) || width_of_type(lexer_.peek().text.substr(1)) % 16 > 1 ||
        width_of_type(lexer_.peek().text.substr(1)) == 0)
      lexer_.fail_expecting("a register's type");
    return lexer_.take().text.substr(1);
  }

  Binding declare(const std::string &name, std::string_view type, unsigned registers) {
    if (function_.widths.size() > most_registers)
      lexer_.fail(fmt::format("a function has over {} registers", most_registers));
    const Binding binding{registers, static_cast<Register>(function_.widths.size()), type};
    for (unsigned index = 0; index < registers; ++index)
      function_.add_register(width_of_type(type));
    if (registers == 1 && formats::ptx::stem_of(name) == name)
      function_.named[name] = binding.first;
    return scopes_.back()[name] = binding;
  }

  const Binding *find(std::string_view name) const {
    const std::string key(name);
    for (const auto &scope : std::views::reverse(scopes_))
      if (const auto found = scope.find(key); found != scope.end())
        return &found->second;
    return nullptr;
  }

  void read_registers() {
    const unsigned registers = lexer_.accept(".v2") ? 2 : 1;
    const std::string_view type = read_type();
    do {
      const std::string name(lexer_.expect_name());
      if (!lexer_.accept("<")) {
        declare(name, type, registers);
        continue;
      }
      for (std::uint64_t count = lexer_.expect_count(); count-- != 0;)
        declare(name + std::to_string(count), type, registers);
      lexer_.expect(">");
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void read_local_variable() {
    const char *const start = lexer_.peek().text.data();
    while (!lexer_.at(Token::Kind::name))
      lexer_.take();
    if (find(lexer_.peek().text) != nullptr || scopes_.size() > 2)
      lexer_.fail("a local variable is declared twice, or in an inner scope");
    declare(std::string(lexer_.take().text), {}, 0);
    while (!lexer_.at(";"))
      lexer_.take();
    function_.declarations.emplace_back(start, lexer_.take().text.data());
  }

  void read_statement() {
    if (++statements_ > 8 * most_instructions || instructions_ > most_instructions ||
        function_.blocks.size() > most_blocks || scopes_.size() > deepest_scope)
      lexer_.fail(fmt::format("a function is past the limit of {} instructions in {} blocks",
                              most_instructions, most_blocks));
    if (lexer_.accept("{")) {
      scopes_.emplace_back();
    } else if (lexer_.accept("}")) {
      scopes_.pop_back();
    } else if (lexer_.accept(".reg") || lexer_.accept(".param")) {
      read_registers();
    } else if (lexer_.at(".local")) {
      read_local_variable();
    } else if (lexer_.accept(".loc")) {
      for (std::uint32_t *field : {&builder_.line.file, &builder_.line.line, &builder_.line.column})
        *field = static_cast<std::uint32_t>(lexer_.expect_count());
    } else if (lexer_.at(".callprototype")) {
      while (lexer_.take().text != ";") {
      }
    } else {
      read_instruction();
    }
  }

  Label &label(std::string_view name) {
    const auto [found, is_new] = labels_.try_emplace(name);
    if (is_new)
      found->second.block = function_.add_block();
    return found->second;
  }

  void place_label(std::string_view name) {
    Label &placed = label(name);
    if (std::exchange(placed.is_placed, true))
      lexer_.fail(fmt::format("the label {} stands twice", name));
    builder_.current().jump_to(placed.block);
    builder_.block = placed.block;
  }

  /// One operand, or the parts of a vector. `_` has none.
  Operands read_operand() {
    if (lexer_.accept("{")) {
      Operands parts;
      do {
        if (lexer_.at("{"))
          lexer_.fail_expecting("a scalar");
        parts.push_back(read_scalar());
      } while (lexer_.accept(","));
      lexer_.expect("}");
      return parts;
    }
    if (!lexer_.at(Token::Kind::name)) {
      const Literal literal = lexer_.expect_literal();
      return {{literal.kind == Literal::Kind::integer       ? Operand::Kind::integer
               : literal.kind == Literal::Kind::single_bits ? Operand::Kind::single_bits
                                                            : Operand::Kind::double_bits,
               literal.bits}};
    }
    const std::string_view name = lexer_.take().text;
    const std::string_view part = lexer_.at(Token::Kind::dotted) ? lexer_.take().text : "";
    const Binding *const binding = find(name);
    if (name == "_")
      return {};
    if (binding == nullptr && name.starts_with('%'))
      return {special(std::string(name).append(part))};
    if (binding != nullptr && binding->registers == 2 && (part == ".x" || part == ".y"))
      return {binding->first + (part == ".y" ? 1 : 0)};
    if (!part.empty())
      lexer_.fail(fmt::format("{} has no part {}", name, part));
    if (binding == nullptr || binding->registers == 0)
      return {{Operand::Kind::symbol, lexer_.accept_offset(), name}};
    return binding->registers == 1 ? Operands{binding->first}
                                   : Operands{binding->first, binding->first + 1};
  }

  Operand read_scalar() {
    Operands parts = read_operand();
    if (parts.size() != 1)
      lexer_.fail("an operand is no scalar");
    return std::move(parts[0]);
  }

  Register as_register(const Operand &operand) const {
    if (!operand.is_register())
      lexer_.fail("an operand is no register");
    return operand.reg();
  }

  void read_operands(Instruction &instruction) {
    constexpr std::string_view without_output[] = {"st", "red", "bar", "barrier"};
    bool is_output = std::ranges::count(without_output, instruction.name()) == 0 ||
                     instruction.opcode.contains(".red.");
    for (bool has_more = !lexer_.at(";"); has_more; has_more = lexer_.accept(",")) {
      if (std::exchange(is_output, false)) {
        for (const Operand &output : read_operand())
          instruction.outputs.push_back(as_register(output));
      } else if (instruction.accesses_memory() && instruction.inputs.empty()) {
        lexer_.expect("[");
        instruction.inputs.push_back(read_scalar());
        Operand &base = instruction.inputs[0];
        instruction.offset = static_cast<std::int64_t>(base.kind == Operand::Kind::symbol
                                                           ? std::exchange(base.bits, 0)
                                                           : lexer_.accept_offset());
        lexer_.expect("]");
      } else if (instruction.is("st") || instruction.is("mov")) {
        std::ranges::move(read_operand(), std::back_inserter(instruction.inputs));
      } else {
        instruction.inputs.push_back(read_scalar());
      }
    }
  }

  Register read_call_parameter(std::string &opcode) {
    const Binding *const binding = find(lexer_.expect_name());
    if (binding == nullptr || binding->registers != 1)
      lexer_.fail("a call's parameter is no scalar");
    opcode.append(".").append(binding->type);
    return binding->first;
  }

  void read_call(Instruction &call) {
    call.opcode = "call";
    if (lexer_.accept("(")) {
      call.outputs = {read_call_parameter(call.opcode)};
      lexer_.expect(")");
      lexer_.expect(",");
    } else {
      call.opcode += ".void";
    }
    call.inputs = {read_scalar()};
    while (lexer_.accept(",")) {
      if (!lexer_.accept("(")) {
        lexer_.expect_name();
        continue;
      }
      for (; !lexer_.accept(")"); lexer_.accept(","))
        call.inputs.emplace_back(read_call_parameter(call.opcode));
    }
  }

  void end_with_return() {
    builder_.current().end = make("ret", {}, result_);
    builder_.current().end.line = builder_.line;
  }

  void read_instruction() {
    ++instructions_;
    Operand guard;
    bool is_negated = false;
    if (lexer_.accept("@")) {
      is_negated = lexer_.accept("!");
      guard = as_register(read_scalar());
    }
    const std::string_view name = lexer_.expect_name();
    if (lexer_.accept(":"))
      return place_label(name);
    std::string opcode(name);
    while (lexer_.at(Token::Kind::dotted))
      opcode += lexer_.take().text;

    if (name == "bra" || name == "ret" || name == "exit") {
      const BlockId target =
          name == "bra" ? label(lexer_.expect_name()).block : function_.add_block();
      const BlockId next = function_.add_block();
      builder_.current().end.line = builder_.line;
      if (guard.is_register())
        builder_.current().branch_on(guard.reg(), is_negated ? next : target,
                                     is_negated ? target : next);
      else
        builder_.current().jump_to(target);
      builder_.block = target;
      if (name == "ret")
        end_with_return();
      builder_.block = next;
    } else {
      constexpr std::string_view not_ptx[] = {"assume", "branch", "jump",  "param",
                                              "phi",    "probe",  "update"};
      if (!effect_of(opcode) || std::ranges::count(not_ptx, name) != 0)
        lexer_.fail(fmt::format("the instruction {} is unknown", opcode));
      Instruction instruction = make(std::move(opcode), {}, {});
      name == "call" ? read_call(instruction) : read_operands(instruction);
      instruction.guard = is_negated ? builder_.value("not.pred", 1, {guard}) : guard;
      add(std::move(instruction));
    }
    lexer_.expect(";");
  }

  /// The passes rely on these counts.
  void check_operands(const Instruction &instruction) const {
    constexpr std::string_view unary[] = {"cvt", "cvta", "ld", "neg", "not"};
    constexpr std::string_view binary[] = {"add", "and", "div",  "max", "min", "mul", "or",
                                           "red", "rem", "setp", "shl", "shr", "sub", "xor"};
    const std::string_view name = instruction.name();
    const std::size_t inputs = instruction.inputs.size();
    const std::size_t outputs = instruction.outputs.size();
    const std::size_t fewest =
        std::ranges::count(unary, name) != 0 || name == "mov" ? 1
        : name == "mad" || name == "selp" || name == "shfl" || instruction.opcode.contains(".cas")
            ? 3
        : std::ranges::count(binary, name) != 0 || name == "st" || name == "atom" ? 2
                                                                                  : 0;
    const bool needs_output = instruction.effect != Effect::writes || name == "shfl";
    if (inputs < fewest || (needs_output && outputs == 0) ||
        (outputs > 1 && name != "ld" && name != "mov"))
      lexer_.fail(fmt::format("{} has the wrong operands", instruction.opcode));
  }

  void add(Instruction instruction) {
    check_operands(instruction);
    instruction.line = builder_.line;
    if (instruction.opcode.contains(".param")) {
      const Register parameter = as_register(instruction.inputs.at(0));
      if (instruction.is("st")) {
        instruction.outputs = {parameter};
        instruction.inputs.erase(instruction.inputs.begin());
      }
      const unsigned width = function_.widths[parameter];
      const Operand &from = instruction.inputs[0];
      if (!instruction.accesses_memory() || instruction.offset != 0 ||
          instruction.outputs.size() != 1 || instruction.inputs.size() != 1 ||
          width_of_type(instruction.type()) != width ||
          function_.widths[instruction.outputs[0]] != width ||
          (from.is_register() && function_.widths[from.reg()] != width))
        lexer_.fail("a parameter is used in parts");
      instruction.opcode = "mov." + std::string(instruction.type());
      instruction.effect = Effect::none;
    }
    if (instruction.opcode.starts_with("mov.v2") && instruction.outputs.size() == 2 &&
        instruction.inputs.size() == 2 && !instruction.is_guarded()) {
      const std::string opcode = "mov." + std::string(instruction.type());
      const Register second =
          builder_.value(opcode, function_.widths[instruction.outputs[1]], {instruction.inputs[1]});
      builder_.emit(opcode, {instruction.outputs[0]}, {instruction.inputs[0]});
      return builder_.copy(instruction.outputs[1], second);
    }
    for (const Operand &input : instruction.inputs)
      if (input.kind == Operand::Kind::special && !is_fixed_special(input.name))
        instruction.effect = Effect::writes;

    const std::vector<Register> outputs =
        instruction.is_guarded() ? instruction.outputs : std::vector<Register>();
    for (Register &output : instruction.outputs | std::views::take(outputs.size()))
      output = function_.add_register(function_.widths[output]);
    builder_.current().code.push_back(instruction);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (function_.widths[outputs[index]] == 1)
        lexer_.fail("a guarded instruction sets a predicate");
      builder_.emit("selp." + untyped(function_.widths[outputs[index]]), {outputs[index]},
                    {instruction.outputs[index], outputs[index], instruction.guard});
    }
  }

  Lexer lexer_;
  Function function_;
  Builder builder_{function_, 0};
  std::vector<std::unordered_map<std::string, Binding>> scopes_;
  std::unordered_map<std::string_view, Label> labels_;
  Operands result_;
  std::size_t statements_ = 0;
  std::size_t instructions_ = 0;
};

} // namespace

Function read_function(std::string_view text) { return Reader(text).read(); }

} // namespace gangway::optimizer
