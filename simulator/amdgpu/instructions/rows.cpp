// Runs a vector instruction on whole registers, in loops that suit the host's vector unit.
#include "simulator/amdgpu/instructions/vector.hpp"
#include "simulator/amdgpu/modifiers.hpp"

namespace gangway::simulator::amdgpu {
namespace {

/// Calls `visit` with each lane, and with all ones if it is among `lanes` and otherwise 0.
template <typename Visit>
void for_all_lanes(LaneMask lanes, Visit visit) {
  for (std::size_t start = 0; start < wave_size; start += 32) {
    const auto some = static_cast<U32>(lanes >> start);
    GANGWAY_LANES_ARE_INDEPENDENT
    for (std::size_t bit = 0; bit < 32; ++bit)
      visit(start + bit, (some & single_bits<U32>[bit]) == 0 ? 0 : ~U32{0});
  }
}

/// One word of a source, with the bits that are kept and then flipped.
void read_row(const Wave &wave, const Operand &source, unsigned word, U32 kept, U32 flipped,
              Row &row) {
  const U32 *from = &wave.words[source.slot + word * (source.lane_bits + 1)];
  if (source.is_vector()) {
    GANGWAY_LANES_ARE_INDEPENDENT
    for (std::size_t lane = 0; lane < wave_size; ++lane)
      row[lane] = (from[lane] & kept) ^ flipped;
    return;
  }
  const U32 shared = (*from & kept) ^ flipped;
  for (std::size_t lane = 0; lane < wave_size; ++lane)
    row[lane] = shared;
}

void read_source(const Wave &wave, const Operand &source, Type type, Rows::Value &value) {
  if (type == Type::flag) {
    for_all_lanes(wave.read64(source, 0),
                  [&](std::size_t lane, U32 mask) { value.low[lane] = mask & 1; });
  } else if (words_in(type) == 2) {
    read_row(wave, source, 0, ~U32{0}, source.flipped[0], value.low);
    read_row(wave, source, 1, source.kept, source.flipped[1], value.high);
  } else {
    read_row(wave, source, 0, source.kept, source.flipped[0], value.low);
  }
}

void write_row(Wave &wave, unsigned place, const Row &row) {
  U32 *to = &wave.words[place];
  if (wave.exec() != all_lanes)
    return for_all_lanes(wave.exec(), [&](std::size_t lane, U32 mask) {
      to[lane] = (row[lane] & mask) | (to[lane] & ~mask);
    });
  // As a plain copy, this would become a slow string instruction.
  using EightWords [[gnu::vector_size(32), gnu::may_alias]] = U32;
  for (std::size_t lane = 0; lane < wave_size; lane += 8)
    *reinterpret_cast<volatile EightWords *>(to + lane) =
        *reinterpret_cast<const EightWords *>(&row[lane]);
}

LaneMask mask_of(const Row &flags) {
  LaneMask lanes = 0;
  for (std::size_t start = 0; start < wave_size; start += 32) {
    U32 some = 0;
    for (std::size_t bit = 0; bit < 32; ++bit)
      some |= -flags[start + bit] & single_bits<U32>[bit];
    lanes |= LaneMask{some} << start;
  }
  return lanes;
}

void run_rows(Wave &wave, const Instruction &instruction) {
  const Definition &definition = *instruction.definition;
  Rows rows;
  for (unsigned index = 0; index < 4 && definition.sources[index] != Type::none; ++index)
    read_source(wave, instruction.sources[index], definition.sources[index], rows.sources[index]);
  definition.compute_rows(rows);
  if (definition.result != Type::none)
    write_row(wave, instruction.result, rows.result.low);
  if (words_in(definition.result) == 2)
    write_row(wave, instruction.result + wave_size, rows.result.high);
  if (definition.has_flag_result)
    write_flags(wave, instruction, mask_of(rows.flags) & wave.exec());
}

/// Runs a packed instruction whose halves have 32 bits each.
void run_packed_rows(Wave &wave, const Instruction &instruction) {
  const Definition &definition = *instruction.definition;
  const unsigned count = definition.source_count();
  std::array<Rows, 2> halves;
  for (unsigned half = 0; half < 2; ++half) {
    const PackedHalf &choice = instruction.modifiers->halves[half];
    for (unsigned index = 0; index < count; ++index) {
      const Operand &source = instruction.sources[index];
      const unsigned word = choice.reads_high >> index & 1;
      Row &row = halves[half].sources[index].low;
      if (index + 1 == count && definition.is(has_constant))
        read_row(wave, Operand{}, 0, 0, half, row);
      else
        read_row(wave, source, word, ~U32{0},
                 source.flipped[word] ^ (choice.negates >> index & 1) << 31, row);
    }
    definition.compute_rows(halves[half]);
  }
  write_row(wave, instruction.result, halves[0].result.low);
  write_row(wave, instruction.result + wave_size, halves[1].result.low);
}

bool depends_on_mode(const Wave &wave, const Definition &definition) {
  return wave.mode != mode::usual && (is_real(definition.result) || is_real(definition.sources[0]));
}

/// A rare operation may be costly for each lane, so it is not run for many that are inactive.
bool is_worth_rows(const Wave &wave, const Definition &definition) {
  return host_has_avx2 && !depends_on_mode(wave, definition) &&
         with_avx2([lanes = wave.exec()] { return std::popcount(lanes); }) >= 8;
}

} // namespace

void run_common(Wave &wave, const Instruction &instruction) {
  if (depends_on_mode(wave, *instruction.definition))
    return run_modified(wave, instruction);
  on_vector_unit([&] { run_rows(wave, instruction); });
}

void run_rare(Wave &wave, const Instruction &instruction) {
  if (!is_worth_rows(wave, *instruction.definition))
    return run_modified(wave, instruction);
  run_common(wave, instruction);
}

void run_packed(Wave &wave, const Instruction &instruction) {
  const Definition &definition = *instruction.definition;
  if (definition.result == Type::b16 || instruction.modifiers->clamps ||
      !is_worth_rows(wave, definition))
    return run_packed_lanes(wave, instruction);
  with_avx2([&] { run_packed_rows(wave, instruction); });
}

} // namespace gangway::simulator::amdgpu
