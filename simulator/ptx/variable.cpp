#include "simulator/ptx/variable.hpp"

#include "simulator/ptx/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <ranges>
#include <span>

namespace gangway::simulator::ptx {
namespace {

[[noreturn]] void too_large(const Lexer &lexer) {
  lexer.fail(fmt::format("an array is larger than the limit of {} bytes", largest_variable));
}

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

void parse_initial_value(Lexer &lexer, Variable &variable, std::uint64_t offset) {
  std::uint64_t bits = 0;
  if (lexer.at(Token::Kind::name)) {
    Relocation relocation{offset, lexer.take().text, false};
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
  std::vector<InitialRun> &runs = variable.initial;
  if (runs.empty() || runs.back().offset + runs.back().bytes.size() != offset)
    runs.push_back({offset});
  const auto bytes = std::as_bytes(std::span(&bits, 1)).first(variable.type.bytes);
  runs.back().bytes.insert(runs.back().bytes.end(), bytes.begin(), bytes.end());
}

/// `extents` holds the bytes that each level of braces stands for; a short inner list is padded to
/// that. Returns the offset at which the initialiser ends.
std::uint64_t parse_initialiser(Lexer &lexer, Variable &variable,
                                const std::vector<std::uint64_t> &extents, std::size_t depth,
                                std::uint64_t start) {
  if (!lexer.accept("{")) {
    parse_initial_value(lexer, variable, start);
    return start + variable.type.bytes;
  }
  if (depth == extents.size())
    lexer.fail("an initialiser has more braces than the variable has dimensions");
  const bool sets_the_size = depth == 0 && extents[0] == 0;
  std::uint64_t end = start;
  if (!lexer.at("}"))
    do {
      end = parse_initialiser(lexer, variable, extents, depth + 1, end);
      if (!sets_the_size && end - start > extents[depth])
        lexer.fail("an initialiser is larger than its variable");
      if (end > largest_variable)
        too_large(lexer);
    } while (lexer.accept(","));
  lexer.expect("}");
  return depth > 0 ? start + extents[depth] : end;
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
    if (extents.size() > most_dimensions)
      lexer.fail(fmt::format("an array has more than the limit of {} dimensions", most_dimensions));
  }
  const std::uint64_t element = variable.size;
  for (auto &extent : std::views::reverse(extents)) {
    if (extent != 0 && variable.size > largest_variable / extent)
      too_large(lexer);
    extent = variable.size *= extent;
  }
  if (variable.components > 1)
    extents.push_back(element);
  if (!lexer.accept("="))
    return;
  if (variable.space != Space::global && variable.space != Space::constant)
    lexer.fail("only .global and .const variables can have an initialiser");
  const std::uint64_t end = parse_initialiser(lexer, variable, extents, 0, 0);
  if (variable.size == 0)
    variable.size = end;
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
