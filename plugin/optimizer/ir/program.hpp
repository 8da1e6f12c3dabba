/// All the functions and variables of an image, with one name each. They are kept as text, so what
/// no pass rewrites stays as GCC wrote it. Plain values, each used by one thread.
#pragma once

#include "plugin/optimizer/ir/function.hpp"

#include <set>
#include <span>

namespace gangway::optimizer {

using Names = std::set<std::string, std::less<>>;

struct Symbol {
  enum class Kind { variable, function, kernel };

  /// A function's text before its body.
  std::string_view header() const { return std::string_view(text).substr(0, text.find('{')); }

  Kind kind = Kind::variable;
  /// Otherwise the text is a declaration, and the driver has the symbol.
  bool is_defined = true;
  std::string text;
  /// The symbols that its text names.
  Names references;
};

struct Program {
  const Symbol *find(std::string_view name) const;
  /// The function must not be in SSA form.
  void add(const Function &function);
  /// The symbols that these name, directly or not, and they themselves.
  Names reached_from(std::span<const std::string> roots) const;
  /// One PTX text. Throws BadCode if variables' initial values name each other in a circle.
  std::string text() const;

  /// 60 for PTX 6.0, and for sm_60.
  int version = 0;
  int target = 0;
  /// The quoted names of source files. `.loc` counts them from 1.
  std::vector<std::string> files;
  std::map<std::string, Symbol, std::less<>> symbols;
};

/// The symbols that a function's instructions name.
Names references_of(const Function &function);

} // namespace gangway::optimizer
