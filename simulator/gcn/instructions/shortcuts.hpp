#pragma once

#include "simulator/gcn/instruction.hpp"

#include <span>

namespace gangway::simulator::gcn {

/// Gives each instruction of a block the quickest `step` that its operands and its neighbours
/// allow.
void choose_steps(std::span<Instruction> block);

} // namespace gangway::simulator::gcn
