/// The gfx9 instruction set, one family to a file. All threads share the one immutable set.
#pragma once

#include "simulator/amdgpu/instruction_set.hpp"

namespace gangway::simulator::amdgpu {

void define_atomics(InstructionSet &set);
void define_comparisons(InstructionSet &set);
void define_control(InstructionSet &set);
void define_floating(InstructionSet &set);
void define_integers(InstructionSet &set);
void define_lane_moves(InstructionSet &set);
void define_memory(InstructionSet &set);
void define_scalars(InstructionSet &set);
void follow_indexing(Translation &translation, bool &is_indexing);
void choose_steps(std::span<Instruction> block);

/// The set is never destroyed, because kernels run from exit handlers too.
inline const InstructionSet &gfx9_instructions() {
  static const InstructionSet &instance = *[] {
    auto *set = new InstructionSet(follow_indexing, choose_steps);
    for (const auto define : {define_atomics, define_comparisons, define_control, define_floating,
                              define_integers, define_lane_moves, define_memory, define_scalars})
      define(*set);
    return set;
  }();
  return instance;
}

} // namespace gangway::simulator::amdgpu
