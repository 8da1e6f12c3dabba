/// Formats the calls of `printf` that device code makes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gangway::formats {

/// The arguments of one call, in their order.
class PrintfValues {
public:
  virtual std::int32_t next_int() = 0;
  /// A `long`, a pointer, or the bits of a `double`.
  virtual std::uint64_t next_word() = 0;
  /// It may stop after `limit` characters.
  virtual std::string next_string(std::size_t limit) = 0;

protected:
  ~PrintfValues() = default;
};

/// A conversion that it does not know, such as `%n`, stays as it is and takes no value.
std::string format_printf(std::string_view format, PrintfValues &values);

} // namespace gangway::formats
