/// Reads the variables that the compilers' own runtimes document.
#pragma once

#include "plugin/status/failure.hpp"
#include "text/values.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace gangway {

/// Leaves the field alone if the variable is unset or empty.
template <class Field, class Parse>
Result<> read_variable(const char *name, Field &field, Parse parse) {
  const char *value = std::getenv(name);
  if (value == nullptr || text::trim(value).empty())
    return {};
  const auto parsed = parse(value);
  if (!parsed)
    return std::unexpected(
        Failure::found(Cause::defect, fmt::format("{} is '{}': {}", name, value, parsed.error()),
                       "correct the variable, or unset it"));
  field = *parsed;
  return {};
}

inline auto size_between(std::uint64_t least, std::uint64_t most) {
  return [=](const char *value) -> text::Parsed<std::uint64_t> {
    const auto size = text::parse_size(value);
    if (!size || (*size >= least && *size <= most))
      return size;
    return std::unexpected(*size < least ? "expected at least " + text::format_size(least)
                                         : "expected at most " + text::format_size(most));
  };
}

} // namespace gangway
