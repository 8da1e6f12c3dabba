// Steps for what GCC's code does most. It keeps scalars in the first lane of vector registers,
// moves them there and back a word at a time, and adds each address in two halves.
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/amdgpu/instructions/vector.hpp"

namespace gangway::simulator::amdgpu {
namespace {

/// Whether it is this instruction, with no modifier that needs another handler.
bool is_plain(const Instruction &instruction, const Definition *definition) {
  return instruction.definition == definition && instruction.run == definition->run;
}

/// Moves between scalars and the first lanes of registers, whatever EXEC holds.
template <int count>
void move_words(Wave &wave, const Instruction &first) {
  for (int index = 0; index < count; ++index) {
    const Instruction &move = (&first)[index];
    wave.words[move.result] = wave.read32(move.sources[0], 0);
  }
  go_on(wave, first, count);
}

void move_first_lane_twice(Wave &wave, const Instruction &first) {
  if (wave.exec() != 1) [[unlikely]]
    return run_and_go_on(wave, first);
  move_words<2>(wave, first);
}

void add_wide_in_first_lane(Wave &wave, const Instruction &low) {
  if (wave.exec() != 1) [[unlikely]]
    return run_and_go_on(wave, low);
  const Instruction &high = (&low)[1];
  U64 sum = U64{wave.read32(low.sources[0], 0)} + wave.read32(low.sources[1], 0);
  wave.words[low.result] = static_cast<U32>(sum);
  sum = (sum >> 32) + wave.read32(high.sources[0], 0) + wave.read32(high.sources[1], 0);
  wave.words[high.result] = static_cast<U32>(sum);
  wave.set_pair(high.flag_result, sum >> 32);
  go_on(wave, low, 2);
}

class Shortcuts {
public:
  /// Makes a move to or from a constant lane into one of lane 0, whose register starts there.
  bool make_word_move(Instruction &move) const {
    if (is_plain(move, scalar_move_))
      return true;
    const bool writes = is_plain(move, write_lane_);
    if ((!writes && !is_plain(move, read_lane_)) || !move.sources[1].is_constant())
      return false;
    const unsigned lane = std::exchange(move.sources[1].flipped[0], 0) % wave_size;
    if (writes)
      move.result += lane;
    else
      move.sources[0].slot += lane & move.sources[0].lane_bits;
    return true;
  }

  bool are_vector_moves(const Instruction &first, const Instruction &second) const {
    return is_plain(first, vector_move_) && is_plain(second, vector_move_);
  }

  /// Nothing but the second half may see the first one's carry.
  bool are_wide_sum(const Instruction &low, const Instruction &high) const {
    const SlotIndex carry = low.flag_result;
    const auto is_carry = [&](const Operand &source) {
      return source.slot == carry || source.slot == carry + 1;
    };
    const auto &[left, right, carry_in, unused] = high.sources;
    return is_plain(low, add_) && is_plain(high, add_with_carry_) && carry <= slot::vcc &&
           high.flag_result == carry && carry_in.slot == carry && !is_carry(left) &&
           !is_carry(right);
  }

private:
  const InstructionSet &set_ = gfx9_instructions();
  const Definition *scalar_move_ = set_.find("s_mov_b32");
  const Definition *vector_move_ = set_.find("v_mov_b32");
  const Definition *read_lane_ = set_.find("v_readlane_b32");
  const Definition *write_lane_ = set_.find("v_writelane_b32");
  const Definition *add_ = set_.find("v_add_co_u32");
  const Definition *add_with_carry_ = set_.find("v_addc_co_u32");
};

} // namespace

void choose_steps(std::span<Instruction> block) {
  static const Shortcuts shortcuts;
  block.back().step = block.back().run;
  bool next_moves_word = false;
  for (std::size_t index = block.size() - 1; index-- > 0;) {
    Instruction &instruction = block[index];
    const Definition *definition = instruction.definition;
    const Instruction &next = block[index + 1];
    // The last instruction has no other after it, so it can't be part of a pair.
    const bool may_pair = &next != &block.back();
    const bool moves_word = shortcuts.make_word_move(instruction);
    if (moves_word)
      instruction.step = next_moves_word ? move_words<2> : move_words<1>;
    else if (may_pair && shortcuts.are_vector_moves(instruction, next))
      instruction.step = move_first_lane_twice;
    else if (may_pair && shortcuts.are_wide_sum(instruction, next))
      instruction.step = add_wide_in_first_lane;
    else if (definition != nullptr && definition->step != nullptr &&
             is_plain(instruction, definition))
      instruction.step = definition->step;
    else
      instruction.step = run_and_go_on;
    next_moves_word = moves_word;
  }
}

} // namespace gangway::simulator::amdgpu
