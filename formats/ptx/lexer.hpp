#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gangway::formats::ptx {

/// PTX that is malformed, can't be linked, or uses something that the interpreter lacks.
class BadCode : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

inline constexpr std::uint64_t largest_count = std::uint64_t{1} << 40;

struct Token {
  enum class Kind { end, name, dotted, number, string, symbol };
  Kind kind = Kind::end;
  /// A dotted word (a directive, type or suffix) includes its dot.
  std::string_view text;
  int line = 0;
  /// No space or comment comes between this token and the one before it.
  bool attached = false;
};

/// A number as written. Reals are held as the bits of a double, except `0f` literals.
struct Literal {
  enum class Kind { integer, single_bits, double_bits };
  Kind kind = Kind::integer;
  std::uint64_t bits = 0;
};

/// A name without the digits at its end: `%r12` may be of the series `%r<20>`.
inline std::string_view stem_of(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

/// Splits PTX text, which must outlive it, into tokens. Every failure is a BadCode. A lexer is for
/// one thread.
class Lexer {
public:
  explicit Lexer(std::string_view text, int first_line = 1);

  const Token &peek() const { return next_; }
  bool at(Token::Kind kind) const { return next_.kind == kind; }
  bool at(std::string_view text) const { return next_.text == text; }
  Token take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect_name();
  /// A literal, with any minus sign before it.
  Literal expect_literal();
  /// A whole number up to `largest_count`.
  std::uint64_t expect_count();
  /// Any number of `+ n` and `- n`.
  std::uint64_t accept_offset();
  /// Skips the operands of a directive that ends with its line.
  void skip_rest_of_line(int line);

  [[noreturn]] void fail(std::string_view reason) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

private:
  void skip_blanks();
  void advance();

  std::string_view text_;
  std::size_t position_ = 0;
  int line_;
  Token next_;
};

} // namespace gangway::formats::ptx
