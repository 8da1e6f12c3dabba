#pragma once

#include "simulator/ptx/code.hpp"

namespace gangway::simulator::ptx {

/// Sets each instruction's `reconvergence`. PTX does not say where lanes that took different
/// branches meet again, but GCC's code is right only if they do: this takes the first instruction
/// that every path must pass (the immediate post-dominator). The last instruction must be the
/// return.
void find_reconvergence_points(std::vector<Instruction> &instructions);

} // namespace gangway::simulator::ptx
