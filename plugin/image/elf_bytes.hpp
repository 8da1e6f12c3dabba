#pragma once

#include "formats/read_budget.hpp"

#include <cstdint>
#include <string_view>
#include <vector>

namespace gangway::image {

/// Empty where the bytes run out.
inline std::string_view part(std::string_view bytes, std::uint64_t offset,
                             std::uint64_t size = -1) {
  return offset < bytes.size() ? bytes.substr(offset, size) : "";
}

/// Zero where the bytes run out.
template <class T>
T read(std::string_view bytes, std::uint64_t offset) {
  T value{};
  part(bytes, offset).copy(reinterpret_cast<char *>(&value), sizeof value);
  return value;
}

inline std::string_view string_at(std::string_view table, std::uint64_t offset) {
  const std::string_view rest = part(table, offset);
  return rest.substr(0, rest.find('\0'));
}

struct Symbol {
  std::string_view name;
  std::uint64_t size = 0;
  /// Its initial value; empty if the file has none.
  std::string_view contents;
  bool is_weak = false;
};

/// These take a 64-bit ELF file in memory. Every read is checked against the bytes, which may go on
/// beyond the file's end, and must outlive the results.
///
/// What the file defines in its dynamic symbol table, or if it has none, in the other. The table
/// of sections, and the symbols with their names, are taken from the allowance; the list is empty
/// if they exceed it.
std::vector<Symbol> defined_symbols(std::string_view file, formats::ReadBudget &budget);
/// Empty if there is no such section.
std::string_view section_named(std::string_view file, std::string_view name);

} // namespace gangway::image
