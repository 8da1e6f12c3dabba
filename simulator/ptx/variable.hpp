/// Declarations of registers, parameters and variables, and their initialisers, as plain values.
#pragma once

#include "simulator/ptx/lexer.hpp"
#include "simulator/ptx/types.hpp"

#include <vector>

namespace gangway::simulator::ptx {

/// The linkages, from weakest to strongest where several modules define one name.
enum class Linkage { external, internal, common, weak, visible };

/// An initial value that is the address of a symbol, plus the value already at `offset`.
struct Relocation {
  std::uint64_t offset;
  std::string_view symbol;
  bool generic;
};

/// Consecutive bytes that an initialiser gives. All that lies between two runs is zero.
struct InitialRun {
  std::uint64_t offset;
  std::vector<std::byte> bytes;
};

struct Variable {
  std::string_view name;
  Space space = Space::registers;
  Type type;
  unsigned components = 1; ///< 2 or 4 for a vector
  std::uint64_t size = 0;  ///< 0 for an array of unstated size
  std::uint64_t alignment = 1;
  std::uint64_t numbered = 0; ///< n for `name<n>`, which declares name0 and so on
  Linkage linkage = Linkage::internal;
  std::string_view function; ///< where it is declared inside one
  std::vector<InitialRun> initial;
  std::vector<Relocation> relocations;
};

/// Reads one declaration from its state space on, and leaves what ends it.
Variable parse_variable(Lexer &lexer);
/// Reads a declaration of one or more names, through its semicolon.
std::vector<Variable> parse_variables(Lexer &lexer);

/// The bits of a literal that is used as a value of `type`.
std::uint64_t literal_bits(Literal literal, Type type);

} // namespace gangway::simulator::ptx
