// Moves among lanes, and among registers that are chosen at run time.
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/amdgpu/instructions/vector.hpp"
#include "simulator/amdgpu/kernel_descriptor.hpp"
#include "simulator/amdgpu/translation.hpp"

namespace gangway::simulator::amdgpu {
namespace {

template <unsigned source_count>
void take_words(Translation &translation) {
  translation.instruction.result = translation.take_register(1);
  for (unsigned index = 0; index < source_count; ++index)
    translation.instruction.sources[index] = translation.take_source(Type::b32);
}

// These three ignore EXEC.
void read_chosen_lane(Wave &wave, const Instruction &instruction) {
  wave.words[instruction.result] =
      wave.read32(instruction.sources[0], wave.read32(instruction.sources[1], 0));
}

void write_chosen_lane(Wave &wave, const Instruction &instruction) {
  wave.words[instruction.result + wave.read32(instruction.sources[1], 0) % wave_size] =
      wave.read32(instruction.sources[0], 0);
}

void read_first_lane(Wave &wave, const Instruction &instruction) {
  // With no lane active the count is 64, which names lane 0.
  wave.words[instruction.result] =
      wave.read32(instruction.sources[0], std::countr_zero(wave.exec()));
}

void swap_registers(Wave &wave, const Instruction &instruction) {
  for_each_lane(wave.exec(), [&](unsigned lane) {
    std::swap(wave.words[instruction.result + lane],
              wave.words[instruction.sources[0].slot + lane]);
  });
}

/// What a lane reads of another: zero if that one is inactive.
Row active_values(const Wave &wave, const Operand &source) {
  Row values{};
  if (wave.exec() == all_lanes && source.is_vector())
    std::memcpy(&values, &wave.words[source.slot], sizeof values);
  else
    for_each_lane(wave.exec(), [&](unsigned lane) { values[lane] = wave.read32(source, lane); });
  return values;
}

void take_permutation(Translation &translation) {
  take_words<2>(translation);
  translation.instruction.immediate =
      static_cast<I32>(translation.take_number("offset").value_or(0));
}

unsigned addressed_lane(const Wave &wave, const Instruction &instruction, unsigned lane) {
  return (wave.read32(instruction.sources[0], lane) + instruction.immediate) / 4 % wave_size;
}

void gather_lanes(Wave &wave, const Instruction &instruction) {
  const Row values = active_values(wave, instruction.sources[1]);
  const Row addresses = active_values(wave, instruction.sources[0]);
  const auto offset = static_cast<U32>(instruction.immediate);
  U32 *results = &wave.words[instruction.result];
  for_each_lane(wave.exec(), [&](unsigned lane) {
    results[lane] = values[(addresses[lane] + offset) / 4 % wave_size];
  });
}

void scatter_lanes(Wave &wave, const Instruction &instruction) {
  Row values{};
  for_each_lane(wave.exec(), [&](unsigned lane) {
    values[addressed_lane(wave, instruction, lane)] = wave.read32(instruction.sources[1], lane);
  });
  for_each_lane(wave.exec(),
                [&](unsigned lane) { wave.words[instruction.result + lane] = values[lane]; });
}

void take_swizzle(Translation &translation) {
  take_words<1>(translation);
  translation.take_modifier("offset");
  translation.instruction.immediate = translation.short_immediate();
  if (translation.instruction.immediate >= 0xc000)
    throw Unsupported("the rotating and FFT modes of ds_swizzle_b32");
}

void swizzle(Wave &wave, const Instruction &instruction) {
  const Row values = active_values(wave, instruction.sources[0]);
  const auto pattern = static_cast<U32>(instruction.immediate);
  for_each_lane(wave.exec(), [&](unsigned lane) {
    const unsigned in_quad = (lane & ~3U) | bit_field(pattern, 2 * (lane & 3), 2);
    const unsigned by_masks =
        ((lane & (32 | bit_field(pattern, 0, 5))) | bit_field(pattern, 5, 5)) ^
        bit_field(pattern, 10, 5);
    wave.words[instruction.result + lane] = values[pattern >= 0x8000 ? in_quad : by_masks];
  });
}

/// The register `index` after `first`.
SlotIndex indexed(const Wave &wave, const Instruction &instruction, SlotIndex first, U32 index,
                  unsigned words) {
  const bool is_vector = first >= slot::vectors;
  const U64 number = U64{index} + (is_vector ? (first - slot::vectors) / wave_size : first);
  if (number + words > (is_vector ? wave.allocation().vectors : wave.allocation().scalars))
    wave.fail(instruction, KernelFault::Kind::illegal_instruction,
              "the index " + std::to_string(index) +
                  " leads beyond the registers that the kernel's descriptor allocates");
  return static_cast<SlotIndex>(first + index * (is_vector ? wave_size : 1));
}

template <unsigned words, bool indexes_source>
Definition relative_move() {
  return {[](Translation &translation) {
            translation.instruction.result = translation.take_register(words);
            translation.instruction.sources[0] =
                indexes_source ? Operand::of(translation.take_register(words))
                               : translation.take_source(words == 2 ? Type::b64 : Type::b32);
          },
          [](Wave &wave, const Instruction &instruction) {
            Operand source = instruction.sources[0];
            SlotIndex result = instruction.result;
            SlotIndex &moved = indexes_source ? source.slot : result;
            moved = indexed(wave, instruction, moved, wave.words[slot::m0], words);
            const U64 bits = wave.read64(source, 0);
            std::memcpy(&wave.words[result], &bits, words * sizeof(U32));
          }};
}

/// M0 has the index in its low byte, and from bit 12 on a bit for each operand that it applies to.
void start_indexing(Wave &wave, const Instruction &instruction) {
  wave.words[slot::m0] = (wave.words[slot::m0] & ~0xf0ffU) |
                         (wave.read32(instruction.sources[0], 0) & 0xff) |
                         bit_field(instruction.immediate, 8, 4) << 12;
}

void move_indexed(Wave &wave, const Instruction &instruction) {
  const U32 m0 = wave.words[slot::m0];
  Instruction move = instruction;
  if (Operand &source = move.sources[0]; source.is_vector() && bit_field(m0, 12, 1) != 0)
    source.slot = indexed(wave, instruction, source.slot, m0 & 0xff, 1);
  if (bit_field(m0, 15, 1) != 0)
    move.result = indexed(wave, instruction, move.result, m0 & 0xff, 1);
  run_modified(wave, move);
}

} // namespace

void follow_indexing(Translation &translation, bool &is_indexing) {
  const std::string_view mnemonic = translation.mnemonic();
  if (mnemonic.starts_with("s_set_gpr_idx_"))
    is_indexing = mnemonic.ends_with("_on");
  else if (is_indexing && mnemonic == "v_mov_b32")
    translation.instruction.run = move_indexed;
  else if (is_indexing && (mnemonic.starts_with("v_") || translation.definition().is(ends_block)))
    throw Unsupported(std::string(mnemonic) + " after s_set_gpr_idx_on");
}

void define_lane_moves(InstructionSet &set) {
  set.add("v_readlane_b32", {take_words<2>, read_chosen_lane});
  set.add("v_writelane_b32", {take_words<2>, write_chosen_lane});
  set.add("v_readfirstlane_b32", {take_words<1>, read_first_lane});
  set.add("v_swap_b32", {take_words<1>, swap_registers});
  set.add("ds_bpermute_b32", {take_permutation, gather_lanes});
  set.add("ds_permute_b32", {take_permutation, scatter_lanes});
  set.add("ds_swizzle_b32", {take_swizzle, swizzle});

  set.add("s_movrels_b32", relative_move<1, true>());
  set.add("s_movrels_b64", relative_move<2, true>());
  set.add("s_movreld_b32", relative_move<1, false>());
  set.add("s_movreld_b64", relative_move<2, false>());
  set.add("s_set_gpr_idx_on", {[](Translation &translation) {
                                 translation.instruction.sources[0] =
                                     translation.take_source(Type::b32);
                                 translation.instruction.immediate = translation.short_immediate();
                                 translation.take_operand();
                               },
                               start_indexing});
  set.add("s_set_gpr_idx_off", {[](Translation &) {}});
}

} // namespace gangway::simulator::amdgpu
