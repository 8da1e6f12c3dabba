/// The functions that the driver supplies to every image: vprintf, malloc and free.
#pragma once

#include <cstdint>
#include <string_view>

namespace gangway::simulator::ptx {

class Warp;
struct Instruction;

/// Runs the call for one lane, and returns its result.
using Builtin = std::uint64_t (*)(Warp &warp, const Instruction *call, unsigned lane);

/// Null for any other name.
Builtin find_builtin(std::string_view name);

} // namespace gangway::simulator::ptx
