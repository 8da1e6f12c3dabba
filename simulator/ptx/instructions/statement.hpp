#pragma once

#include "simulator/ptx/lexer.hpp"
#include "simulator/ptx/types.hpp"

#include <initializer_list>
#include <vector>

namespace gangway::simulator::ptx {

/// An operand as written.
struct Argument {
  enum class Kind {
    value,   ///< `name`, `name.x`, `!name`, `name + 8` or a literal
    address, ///< `[value]`
    vector,  ///< `{a, b}`
    list,    ///< `(a, b)`
    pair,    ///< `a|b`
  };
  Kind kind = Kind::value;
  std::string_view name; ///< empty for a literal
  std::string_view component;
  Literal literal; ///< after a name, the offset
  bool negated = false;
  std::vector<Argument> parts;
};

/// One instruction as written. Its translation takes each suffix that it understands; one that is
/// left over makes the instruction unknown, so that nothing is run on a guess. Owned by the
/// Translator.
class Statement {
public:
  /// Reads from after the opcode through the semicolon.
  Statement(const Token &opcode, Lexer &lexer);

  std::string_view opcode() const { return opcode_; }
  int line() const { return line_; }

  /// Looks for a suffix, and leaves it to be taken.
  bool has(std::string_view suffix) const;
  bool take(std::string_view suffix);
  /// The index of the one that is there.
  std::optional<unsigned> take_any(std::initializer_list<std::string_view> suffixes);
  unsigned take_one(std::initializer_list<std::string_view> suffixes);
  /// Types are taken in the order in which they are written.
  Type take_type();
  bool has_real_type() const;
  Space take_space();
  /// 1, or the number in `.v2` or `.v4`.
  unsigned take_components();
  void expect_all_taken() const;

  std::size_t size() const { return arguments_.size(); }
  void expect_size(std::size_t count) const;
  const Argument &operator[](std::size_t index) const;

  [[noreturn]] void unknown() const;
  [[noreturn]] void fail(std::string_view reason) const;

private:
  std::string_view opcode_;
  std::string_view form_;
  int line_;
  std::vector<std::string_view> suffixes_;
  std::vector<Argument> arguments_;
};

} // namespace gangway::simulator::ptx
