/// What the compiler notes of each kernel in an AMD code object.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace gangway::image {

struct AmdKernel {
  /// The numeric fields, by keys such as `.sgpr_count`.
  std::map<std::string_view, std::uint64_t> numbers;
  /// Where the arguments that the caller passes end.
  std::uint64_t explicit_bytes = 0;
  /// Where version 5's block of hidden arguments starts. Older code has none, nor has a kernel that
  /// reads no hidden argument.
  std::optional<std::uint64_t> hidden_offset;
};

/// A code object's kernels, by name. A pure function. Every read is checked against the bytes,
/// which must outlive the result.
std::map<std::string_view, AmdKernel> amd_kernels(std::string_view file);

} // namespace gangway::image
