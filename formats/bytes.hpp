/// Bounded reads of binary data at any alignment. Pure functions, whose views point into the input.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace gangway::formats {

/// The bytes from `offset` on; shorter than `size`, or empty, where the input runs out.
inline std::string_view part(std::string_view bytes, std::uint64_t offset,
                             std::uint64_t size = -1) {
  return offset < bytes.size() ? bytes.substr(offset, size) : "";
}

/// The value at `offset`, filled with zeros where the input runs out.
template <class T>
T read(std::string_view bytes, std::uint64_t offset) {
  T value{};
  part(bytes, offset).copy(reinterpret_cast<char *>(&value), sizeof value);
  return value;
}

/// All the whole entries of a table.
template <class T>
std::vector<T> read_all(std::string_view table) {
  std::vector<T> entries(table.size() / sizeof(T));
  table.copy(reinterpret_cast<char *>(entries.data()), entries.size() * sizeof(T));
  return entries;
}

/// The text from `offset` to the next NUL, or to the table's end.
inline std::string_view string_at(std::string_view table, std::uint64_t offset) {
  const std::string_view rest = part(table, offset);
  return rest.substr(0, rest.find('\0'));
}

} // namespace gangway::formats
