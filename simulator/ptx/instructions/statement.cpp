#include "simulator/ptx/instructions/statement.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::simulator::ptx {
namespace {

Argument parse_value(Lexer &lexer) {
  Argument argument;
  argument.negated = lexer.accept("!");
  if (!lexer.at(Token::Kind::name)) {
    argument.literal = lexer.expect_literal();
    return argument;
  }
  argument.name = lexer.take().text;
  if (lexer.at(Token::Kind::dotted))
    argument.component = lexer.take().text;
  argument.literal.bits = lexer.accept_offset();
  return argument;
}

Argument parse_group(Lexer &lexer, Argument::Kind kind, std::string_view closing) {
  Argument group{kind};
  if (!lexer.at(closing))
    do
      group.parts.push_back(parse_value(lexer));
    while (lexer.accept(","));
  lexer.expect(closing);
  return group;
}

Argument parse_argument(Lexer &lexer) {
  if (lexer.accept("{"))
    return parse_group(lexer, Argument::Kind::vector, "}");
  if (lexer.accept("("))
    return parse_group(lexer, Argument::Kind::list, ")");
  const bool is_address = lexer.accept("[");
  Argument argument = parse_value(lexer);
  if (is_address) {
    argument.kind = Argument::Kind::address;
    lexer.expect("]");
  } else if (lexer.accept("|")) {
    return {.kind = Argument::Kind::pair, .parts = {argument, parse_value(lexer)}};
  }
  return argument;
}

} // namespace

Statement::Statement(const Token &opcode, Lexer &lexer)
    : opcode_(opcode.text), form_(opcode.text), line_(opcode.line) {
  while (lexer.at(Token::Kind::dotted)) {
    suffixes_.push_back(lexer.take().text);
    form_ = {opcode_.begin(), suffixes_.back().end()};
  }
  try {
    if (!lexer.at(";"))
      do
        arguments_.push_back(parse_argument(lexer));
      while (lexer.accept(","));
    lexer.expect(";");
  } catch (const BadCode &error) {
    throw BadCode(fmt::format("{}, in '{}'", error.what(), form_));
  }
}

bool Statement::has(std::string_view suffix) const {
  return std::ranges::find(suffixes_, suffix) != suffixes_.end();
}

bool Statement::take(std::string_view suffix) {
  const auto found = std::ranges::find(suffixes_, suffix);
  if (found == suffixes_.end())
    return false;
  suffixes_.erase(found);
  return true;
}

std::optional<unsigned> Statement::take_any(std::initializer_list<std::string_view> suffixes) {
  unsigned index = 0;
  for (const std::string_view suffix : suffixes) {
    if (take(suffix))
      return index;
    ++index;
  }
  return std::nullopt;
}

unsigned Statement::take_one(std::initializer_list<std::string_view> suffixes) {
  const std::optional<unsigned> index = take_any(suffixes);
  if (!index)
    unknown();
  return *index;
}

Type Statement::take_type() {
  for (const std::string_view suffix : suffixes_)
    if (const std::optional<Type> type = type_named(suffix)) {
      take(suffix);
      return *type;
    }
  unknown();
}

bool Statement::has_real_type() const {
  return std::ranges::any_of(
      suffixes_, [](std::string_view suffix) { return suffix == ".f32" || suffix == ".f64"; });
}

Space Statement::take_space() {
  for (const std::string_view suffix : suffixes_)
    if (const std::optional<Space> space = space_named(suffix);
        space && space != Space::registers) {
      take(suffix);
      return *space;
    }
  return Space::generic;
}

unsigned Statement::take_components() {
  if (take(".v2"))
    return 2;
  return take(".v4") ? 4 : 1;
}

void Statement::expect_all_taken() const {
  if (!suffixes_.empty())
    unknown();
}

void Statement::expect_size(std::size_t count) const {
  if (arguments_.size() != count)
    fail(fmt::format("expected {} operands, not {}", count, arguments_.size()));
}

const Argument &Statement::operator[](std::size_t index) const {
  if (index >= arguments_.size())
    fail("an operand is missing");
  return arguments_[index];
}

void Statement::unknown() const {
  throw BadCode(
      fmt::format("line {}: the software device lacks the instruction '{}'", line_, form_));
}

void Statement::fail(std::string_view reason) const {
  throw BadCode(fmt::format("line {}: {}, in '{}'", line_, reason, form_));
}

} // namespace gangway::simulator::ptx
