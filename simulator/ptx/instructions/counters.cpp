// The records that count what a warp executes. They are separate from the statement's own records,
// of which there may be several, or none, and which run again when lanes diverge or wait.
#include "simulator/ptx/access.hpp"
#include "simulator/ptx/instructions/families.hpp"

#include <algorithm>

namespace gangway::simulator::ptx {
namespace {

/// An access is aligned to its size and no larger than this, so it lies within one sector.
constexpr std::uint64_t sector_bytes = 32;

/// Whether a generic address is in global memory. A counter's variant is 1 for a load.
bool is_global(const Warp &warp, const Instruction *counter, std::uint64_t address) {
  if (address - shared_window < window_bytes || is_local(Space::generic, address))
    return false;
  const bool may_be_constant = counter->modifiers.variant != 0;
  return !may_be_constant || std::ranges::none_of(warp.team().programs, [&](const auto &program) {
    return program->holds_constant(address);
  });
}

const Instruction *count_sectors(Warp &warp, const Instruction *counter) {
  const Registers &registers = warp.registers;
  const Operand &address = counter->sources[1];
  LaneMask lanes = registers.lanes_where(counter->sources[0]);
  if (registers.varying(address) == 0)
    lanes = std::bit_floor(lanes);

  std::array<std::uint64_t, warp_size> seen;
  auto *end = seen.begin();
  for_each_lane(lanes, [&](unsigned lane) {
    const std::uint64_t place = registers.read(address, lane);
    if (std::find(seen.begin(), end, place / sector_bytes) != end)
      return;
    *end++ = place / sector_bytes;
    if (counter->modifiers.space == Space::global || is_global(warp, counter, place))
      ++warp.team().counts.memory_sectors;
  });
  return counter + 1;
}

const Instruction *count_instruction(Warp &warp, const Instruction *counter) {
  ++warp.team().counts.warp_instructions;
  return counter + 1;
}

const Instruction *count_system_fence(Warp &warp, const Instruction *counter) {
  if (warp.registers.lanes_where(counter->sources[0]) != 0)
    ++warp.team().counts.system_fences;
  return counter + 1;
}

} // namespace

void emit_statement_counters(Translator &translator, const Statement &statement) {
  const std::string_view opcode = statement.opcode();
  if ((opcode == "ld" || opcode == "st") && statement.has(".param"))
    return;
  translator.emit_counter(count_instruction);
  if ((opcode == "membar" || opcode == "fence") && statement.has(".sys"))
    translator.emit_counter(count_system_fence);
}

void emit_sector_counter(Translator &translator, Operand address, Space space, bool is_load) {
  if (space == Space::generic || space == Space::global)
    translator.emit_counter(count_sectors, address,
                            {.space = space, .variant = static_cast<std::uint8_t>(is_load)});
}

} // namespace gangway::simulator::ptx
