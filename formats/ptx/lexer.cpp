#include "formats/ptx/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>
#include <utility>

namespace gangway::formats::ptx {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool continues_word(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter) ||
         letter == '_' || letter == '$';
}

template <class T, class... Base>
std::optional<T> read_whole(std::string_view digits, Base... base) {
  T value{};
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value, base...);
  if (error != std::errc{} || stop != digits.end())
    return std::nullopt;
  return value;
}

std::optional<Literal> read_literal(std::string_view text) {
  const auto of = [](Literal::Kind kind, std::optional<std::uint64_t> bits) {
    return bits ? std::optional(Literal{kind, *bits}) : std::nullopt;
  };
  const char marker = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : ' ';
  if (marker == 'f' && text.size() == 10)
    return of(Literal::Kind::single_bits, read_whole<std::uint64_t>(text.substr(2), 16));
  if (marker == 'd' && text.size() == 18)
    return of(Literal::Kind::double_bits, read_whole<std::uint64_t>(text.substr(2), 16));
  if (marker != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    const auto real = read_whole<double>(text);
    return real ? of(Literal::Kind::double_bits, std::bit_cast<std::uint64_t>(*real))
                : std::nullopt;
  }
  if (text.ends_with('U'))
    text.remove_suffix(1);
  if (marker == 'x' || marker == 'b')
    return of(Literal::Kind::integer,
              read_whole<std::uint64_t>(text.substr(2), marker == 'x' ? 16 : 2));
  return of(Literal::Kind::integer, read_whole<std::uint64_t>(text, text[0] == '0' ? 8 : 10));
}

} // namespace

Lexer::Lexer(std::string_view text, int first_line) : text_(text), line_(first_line) { advance(); }

void Lexer::skip_blanks() {
  while (position_ < text_.size()) {
    const char letter = text_[position_];
    if (letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n') {
      line_ += letter == '\n' ? 1 : 0;
      ++position_;
    } else if (letter == '/' && text_.substr(position_).starts_with("//")) {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (letter == '/' && text_.substr(position_).starts_with("/*")) {
      const std::size_t end = text_.find("*/", position_ + 2);
      if (end == std::string_view::npos)
        fail("a comment never ends");
      line_ += static_cast<int>(std::ranges::count(text_.substr(position_, end - position_), '\n'));
      position_ = end + 2;
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  const std::size_t previous_end = position_;
  skip_blanks();
  const std::size_t start = position_;
  next_ = {Token::Kind::end, text_.substr(start, 0), line_, start == previous_end};
  if (start == text_.size())
    return;

  const char first = text_[position_++];
  const auto skip_while = [&](auto belongs) {
    while (position_ < text_.size() && belongs(text_[position_]))
      ++position_;
  };
  if (is_digit(first)) {
    next_.kind = Token::Kind::number;
    bool real = false;
    skip_while([&](char letter) {
      // A second dot starts a directive: GCC writes ".version 6.0.target sm_30".
      if (letter == '.')
        return !std::exchange(real, true);
      const bool exponent_sign =
          real && (letter == '-' || letter == '+') && (text_[position_ - 1] | 0x20) == 'e';
      return continues_word(letter) || exponent_sign;
    });
  } else if (first == '.' || first == '%' || continues_word(first)) {
    next_.kind = first == '.' ? Token::Kind::dotted : Token::Kind::name;
    skip_while(continues_word);
  } else if (first == '"') {
    next_.kind = Token::Kind::string;
    skip_while([](char letter) { return letter != '"' && letter != '\n'; });
    if (position_ == text_.size() || text_[position_] != '"')
      fail("a string never ends");
    ++position_;
  } else {
    next_.kind = Token::Kind::symbol;
  }
  next_.text = text_.substr(start, position_ - start);
}

Token Lexer::take() {
  if (at(Token::Kind::end))
    fail("the text ends too early");
  const Token token = next_;
  advance();
  return token;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text))
    return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text))
    fail_expecting(fmt::format("'{}'", text));
}

std::string_view Lexer::expect_name() {
  if (!at(Token::Kind::name))
    fail_expecting("a name");
  return take().text;
}

Literal Lexer::expect_literal() {
  const bool negative = accept("-");
  std::optional<Literal> literal =
      at(Token::Kind::number) ? read_literal(next_.text) : std::nullopt;
  if (!literal)
    fail_expecting("a number");
  advance();
  if (negative && literal->kind == Literal::Kind::integer)
    literal->bits = -literal->bits;
  else if (negative)
    literal->bits ^= std::uint64_t{1} << (literal->kind == Literal::Kind::single_bits ? 31 : 63);
  return *literal;
}

std::uint64_t Lexer::expect_count() {
  const Literal literal = expect_literal();
  if (literal.kind != Literal::Kind::integer || literal.bits > largest_count)
    fail(fmt::format("a count is not a whole number from 0 to the limit of {}", largest_count));
  return literal.bits;
}

std::uint64_t Lexer::accept_offset() {
  std::uint64_t offset = 0;
  while (accept("+") || at("-"))
    offset += expect_literal().bits;
  return offset;
}

void Lexer::skip_rest_of_line(int line) {
  while (!at(Token::Kind::end) && next_.line == line)
    advance();
}

void Lexer::fail(std::string_view reason) const {
  throw BadCode(fmt::format("line {}: {}", next_.line, reason));
}

void Lexer::fail_expecting(std::string_view what) const {
  if (at(Token::Kind::end))
    fail(fmt::format("expected {}, but the text ends", what));
  fail(fmt::format("expected {}, not '{}'", what, next_.text.substr(0, 60)));
}

} // namespace gangway::formats::ptx
