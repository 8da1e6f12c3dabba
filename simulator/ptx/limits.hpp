/// The most PTX that the software device takes. docs/internals/fuzzing.md lists these.
#pragma once

#include <cstdint>

namespace gangway::simulator::ptx {

inline constexpr std::uint64_t longest_text = 1 << 30;
inline constexpr std::uint64_t largest_variable = std::uint64_t{1} << 40;
inline constexpr std::uint64_t most_dimensions = 16;

/// The limits of one function, whose own braces count as a block.
inline constexpr std::uint64_t most_nested_blocks = 64;
inline constexpr std::uint64_t most_slots = 1 << 18;
inline constexpr std::uint64_t most_local_bytes = 512 << 10;

/// A few bytes can stand for much: each call repeats every word of its parameters, and each `brx`
/// its whole list of targets. A program may have this many of those, and one for each of its bytes.
inline constexpr std::uint64_t spare_expansion = 1 << 18;

} // namespace gangway::simulator::ptx
