#include "simulator/ptx/variable.hpp"

#include <bit>
#include <cstring>
#include <ranges>

namespace gangway::simulator::ptx {
namespace {

constexpr std::uint64_t largest_variable = std::uint64_t{1} << 40;

Variable parse_attributes(Lexer &lexer) {
  Variable variable;
  const std::optional<Space> space = space_named(lexer.peek().text);
  if (!space)
    lexer.fail_expecting("a state space");
  lexer.take();
  variable.space = *space;

  std::optional<Type> type;
  bool pointer = false;
  while (lexer.at(Token::Kind::dotted)) {
    if (lexer.accept(".align")) {
      const std::uint64_t alignment = lexer.expect_count();
      if (!std::has_single_bit(alignment))
        lexer.fail("an alignment is not a power of two");
      // After `.ptr`, space and alignment are those of what the parameter points to.
      if (!pointer)
        variable.alignment = alignment;
    } else if (lexer.at(".v2") || lexer.at(".v4")) {
      variable.components = lexer.take().text == ".v2" ? 2 : 4;
    } else if (lexer.at(".ptr") || (pointer && space_named(lexer.peek().text))) {
      pointer = true;
      lexer.take();
    } else if (!type && type_named(lexer.peek().text)) {
      type = type_named(lexer.take().text);
    } else {
      lexer.fail_expecting("a type that the software device has");
    }
  }
  if (!type)
    lexer.fail_expecting("a type");
  variable.type = *type;
  variable.size = std::uint64_t{type->bytes} * variable.components;
  variable.alignment = std::max(variable.alignment, variable.size);
  return variable;
}

void parse_initial_value(Lexer &lexer, Variable &variable) {
  std::uint64_t bits = 0;
  if (lexer.at(Token::Kind::name)) {
    Relocation relocation{variable.initial.size(), lexer.take().text, false};
    if (relocation.symbol == "generic" && lexer.accept("(")) {
      relocation.symbol = lexer.expect_name();
      relocation.generic = true;
      lexer.expect(")");
    }
    if (variable.type.bytes != 8)
      lexer.fail("an address needs a 64-bit type");
    bits = lexer.accept_offset();
    variable.relocations.push_back(relocation);
  } else {
    bits = literal_bits(lexer.expect_literal(), variable.type);
  }
  const std::size_t offset = variable.initial.size();
  variable.initial.resize(offset + variable.type.bytes);
  std::memcpy(&variable.initial[offset], &bits, variable.type.bytes);
}

/// `extents` holds the bytes that each level of braces stands for; a short list is padded to it.
void parse_initialiser(Lexer &lexer, Variable &variable, const std::vector<std::uint64_t> &extents,
                       std::size_t depth) {
  if (!lexer.accept("{")) {
    parse_initial_value(lexer, variable);
    return;
  }
  if (depth == extents.size())
    lexer.fail("an initialiser has more braces than the variable has dimensions");
  const std::size_t start = variable.initial.size();
  if (!lexer.at("}"))
    do
      parse_initialiser(lexer, variable, extents, depth + 1);
    while (lexer.accept(","));
  lexer.expect("}");
  if (extents[depth] != 0 && variable.initial.size() - start > extents[depth])
    lexer.fail("an initialiser is larger than its variable");
  if (depth > 0)
    variable.initial.resize(start + extents[depth]);
}

void parse_declarator(Lexer &lexer, Variable &variable) {
  variable.name = lexer.expect_name();
  if (lexer.accept("<")) {
    variable.numbered = lexer.expect_count();
    lexer.expect(">");
  }
  std::vector<std::uint64_t> extents;
  while (lexer.accept("[")) {
    extents.push_back(lexer.at("]") ? 0 : lexer.expect_count());
    lexer.expect("]");
    if (extents.size() > 16)
      lexer.fail("an array has too many dimensions");
  }
  const std::uint64_t element = variable.size;
  for (auto &extent : std::views::reverse(extents)) {
    if (extent != 0 && variable.size > largest_variable / extent)
      lexer.fail("an array is too large");
    extent = variable.size *= extent;
  }
  if (variable.components > 1)
    extents.push_back(element);
  if (!lexer.accept("="))
    return;
  if (variable.space != Space::global && variable.space != Space::constant)
    lexer.fail("only .global and .const variables can have an initialiser");
  parse_initialiser(lexer, variable, extents, 0);
  if (variable.size == 0)
    variable.size = variable.initial.size();
}

} // namespace

Variable parse_variable(Lexer &lexer) {
  Variable variable = parse_attributes(lexer);
  parse_declarator(lexer, variable);
  return variable;
}

std::vector<Variable> parse_variables(Lexer &lexer) {
  const Variable attributes = parse_attributes(lexer);
  std::vector<Variable> variables;
  do
    parse_declarator(lexer, variables.emplace_back(attributes));
  while (lexer.accept(","));
  lexer.expect(";");
  return variables;
}

std::uint64_t literal_bits(Literal literal, Type type) {
  if (type.is_predicate())
    return literal.bits != 0 ? 1 : 0;
  if (!type.is_real() ||
      literal.kind == (type == f32_type ? Literal::Kind::single_bits : Literal::Kind::double_bits))
    return literal.bits;
  auto value = static_cast<double>(static_cast<std::int64_t>(literal.bits));
  if (literal.kind == Literal::Kind::single_bits)
    value = std::bit_cast<float>(static_cast<std::uint32_t>(literal.bits));
  else if (literal.kind == Literal::Kind::double_bits)
    value = std::bit_cast<double>(literal.bits);
  return type == f32_type ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                          : std::bit_cast<std::uint64_t>(value);
}

} // namespace gangway::simulator::ptx
