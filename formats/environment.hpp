/// Reads environment variables. One that is blank counts as unset.
#pragma once

#include "formats/values.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace gangway::formats {

/// The value without the blanks around it; empty if the variable is unset.
inline std::string_view variable(const char *name) {
  const char *value = std::getenv(name);
  return value != nullptr ? trim(value) : "";
}

/// Reads variables into fields, and keeps the complaint about the first that can't be parsed.
struct VariableReader {
  std::string complaint;

  /// Leaves the field alone if the variable is unset or bad.
  template <class Field, class Parse>
  void operator()(const char *name, Field &field, Parse parse) {
    const char *value = std::getenv(name);
    if (value == nullptr || trim(value).empty())
      return;
    if (auto parsed = parse(value))
      field = static_cast<Field>(*parsed);
    else if (complaint.empty())
      complaint = fmt::format("{} is '{}': {}", name, value, parsed.error());
  }
};

/// Parsers for a `VariableReader`. The limits are inclusive.
inline auto number_between(std::uint64_t least, std::uint64_t most) {
  return [=](std::string_view value) { return parse_number(value, least, most); };
}

inline auto size_between(std::uint64_t least, std::uint64_t most) {
  return [=](std::string_view value) -> Parsed<std::uint64_t> {
    const auto size = parse_size(value);
    if (!size || (*size >= least && *size <= most))
      return size;
    return std::unexpected(*size < least ? "expected at least " + format_size(least)
                                         : "expected at most " + format_size(most));
  };
}

} // namespace gangway::formats
