#pragma once

#include "plugin/optimizer/ir/function.hpp"

namespace gangway::optimizer {

inline constexpr std::size_t most_instructions = 50'000;
inline constexpr std::size_t most_blocks = 10'000;

/// Reads the definition of one `.func`. Parameters become registers, a vector register becomes two,
/// and a guarded instruction that has outputs is followed by a `selp` of the new and the old value.
/// Throws BadCode for what it does not understand, and past the limits above. A pure function.
Function read_function(std::string_view text);

} // namespace gangway::optimizer
