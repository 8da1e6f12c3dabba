/// The compilers' names for kernels, in words. Pure functions.
#pragma once

#include <optional>
#include <string>

namespace gangway::formats {

/// The name itself, unless it is a C++ function's.
std::string demangled(const std::string &name);

/// What a kernel's name says of the target region that it runs.
struct RegionName {
  /// Empty for any other kernel.
  static std::optional<RegionName> of(const std::string &kernel);

  std::string function;
  bool is_from_gcc = false;
  /// GCC counts a function's outlined parts, and Clang gives the line.
  std::string number;
};

/// Such as `sweep (region 0)` or `sweep (line 26)`; for any other kernel, its name.
std::string readable_name(const std::string &kernel);

} // namespace gangway::formats
