/// Reads x86-64 machine code to learn whether a caller makes use of a function's result. Pure
/// functions.
#pragma once

#include <cstdint>
#include <span>

namespace gangway::llvm {

enum class ResultUse {
  /// On every path the result is dropped unread, or its only test leads to one place either way.
  ignored,
  read,
  /// The code has an instruction that is not known here, or leaves the given bytes.
  unknown,
};

/// What the code from a return address on does with `%eax`. It reads nothing outside `code`.
ResultUse use_of_result(std::span<const std::uint8_t> code, std::size_t return_offset);

} // namespace gangway::llvm
