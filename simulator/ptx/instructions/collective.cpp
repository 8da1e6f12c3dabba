// What the lanes of a warp, or the warps of a block, do together: shuffles, votes and barriers.
#include "simulator/ptx/instructions/compute.hpp"

#include <fmt/format.h>

namespace gangway::simulator::ptx {
namespace {

/// The `.sync` forms have their mask of members as the last source. For the others it is 0.
constexpr std::size_t members_source = 3;

LaneMask members_of(const Warp &warp, const Instruction *instruction, unsigned lane) {
  const auto members =
      static_cast<LaneMask>(warp.registers.read(instruction->sources[members_source], lane));
  return members != 0 ? members : warp.registers.active();
}

template <Handler operation, bool anywhere = false>
const Instruction *once_gathered(Warp &warp, const Instruction *instruction) {
  const LaneMask active = warp.registers.active();
  if (active != warp.live()) {
    LaneMask members = 0;
    for_each_lane(active, [&](unsigned lane) { members |= members_of(warp, instruction, lane); });
    if ((members & warp.live() & ~active) != 0)
      return warp.await_lanes(instruction, members, anywhere);
  }
  return operation(warp, instruction);
}

const Instruction *go_on(Warp &, const Instruction *instruction) { return instruction + 1; }

enum Shuffle : std::uint8_t { up, down, butterfly, indexed };

/// The lane that each one reads, or -1 where that is out of range and it keeps its own value.
using Partners = std::array<int, warp_size>;

template <Shuffle mode>
Partners partners_in(const LaneValues &offsets, const LaneValues &limits) {
  Partners partners;
  for (int self = 0; self < static_cast<int>(warp_size); ++self) {
    const int b = static_cast<int>(offsets[self]) & 31;
    const auto c = static_cast<int>(limits[self]);
    const int segment = c >> 8 & 31;
    const int bound = (self & segment) | (c & 31 & ~segment);
    int partner = (self & segment) | (b & ~segment);
    if constexpr (mode != indexed)
      partner = mode == butterfly ? self ^ b : self + (mode == up ? -b : b);
    partners[self] = (mode == up ? partner >= bound : partner <= bound) ? partner : -1;
  }
  return partners;
}

Partners partners_of(const Warp &warp, const Instruction *instruction) {
  LaneValues offsets;
  LaneValues limits;
  warp.registers.read(instruction->sources[1], offsets);
  warp.registers.read(instruction->sources[2], limits);
  return on_vector_unit([&] {
    switch (instruction->modifiers.variant) {
    case up: return partners_in<up>(offsets, limits);
    case down: return partners_in<down>(offsets, limits);
    case butterfly: return partners_in<butterfly>(offsets, limits);
    default: return partners_in<indexed>(offsets, limits);
    }
  });
}

const Instruction *run_shuffle(Warp &warp, const Instruction *instruction) {
  Registers &registers = warp.registers;
  const Operand &source = instruction->sources[0];
  const LaneMask active = registers.active();
  if (active == all_lanes && registers.varying(source) == 0) {
    registers.write(instruction->destination,
                    static_cast<std::uint32_t>(registers.uniform(source)));
    return instruction + 1;
  }
  LaneValues offered;
  registers.read(source, offered);
  for_each_lane(~active, [&](unsigned lane) { offered[lane] = junk_word; });
  const Partners partners = partners_of(warp, instruction);
  LaneValues values;
  for (unsigned lane = 0; lane < warp_size; ++lane)
    values[lane] = static_cast<std::uint32_t>(offered[partners[lane] < 0 ? lane : partners[lane]]);
  registers.write(instruction->destination, values);
  return instruction + 1;
}

const Instruction *run_shuffle_range_test(Warp &warp, const Instruction *instruction) {
  const Partners partners = partners_of(warp, instruction);
  LaneValues values;
  for (unsigned lane = 0; lane < warp_size; ++lane)
    values[lane] = partners[lane] >= 0 ? 1 : 0;
  warp.registers.write(instruction->destination, values);
  return instruction + 1;
}

enum Vote : std::uint8_t { ballot, all, any, unanimous };

const Instruction *run_vote(Warp &warp, const Instruction *instruction) {
  Registers &registers = warp.registers;
  const LaneMask all_ayes = registers.lanes_where(instruction->sources[0]);
  LaneValues values;
  for_each_lane(registers.active(), [&](unsigned lane) {
    const LaneMask voters = members_of(warp, instruction, lane) & registers.active();
    const LaneMask true_votes = all_ayes & voters;
    switch (instruction->modifiers.variant) {
    case ballot: values[lane] = true_votes; break;
    case all: values[lane] = to_bits(true_votes == voters); break;
    case any: values[lane] = to_bits(true_votes != 0); break;
    default: values[lane] = to_bits(true_votes == voters || true_votes == 0); break;
    }
  });
  registers.write(instruction->destination, values);
  return instruction + 1;
}

const Instruction *run_active_mask(Warp &warp, const Instruction *instruction) {
  warp.registers.write(instruction->destination, warp.registers.active());
  return instruction + 1;
}

enum Barrier : std::uint8_t { synchronise, arrive, reduce };

template <bool aligned>
const Instruction *run_barrier(Warp &warp, const Instruction *instruction) {
  const Registers &registers = warp.registers;
  const unsigned lane = first_lane(registers.active());
  BarrierArrival arrival{static_cast<unsigned>(registers.read(instruction->sources[0], lane)),
                         static_cast<std::uint32_t>(registers.read(instruction->sources[1], lane)),
                         instruction->modifiers.variant != arrive};
  // Clang's runtime gives the size of its team as it is, even when that is 1.
  if (!aligned)
    arrival.threads = static_cast<std::uint32_t>(round_up(arrival.threads, warp_size));
  if (arrival.barrier >= barriers_per_block || arrival.threads % warp_size != 0)
    warp.fail(
        instruction, lane, KernelFault::Kind::illegal_instruction,
        fmt::format("barrier {} for {} threads: there are 16 barriers, and they count whole warps",
                    arrival.barrier, arrival.threads));
  // A barrier for the whole block needs every lane, and one that is only signalled holds none up.
  arrival.independent = !aligned && arrival.threads != 0 && arrival.waits;
  if (instruction->modifiers.variant == reduce) {
    arrival.voters = registers.active();
    arrival.true_votes = registers.lanes_where(instruction->sources[2]);
  }
  return warp.await_barrier(instruction, arrival);
}

/// The variant is the index of `.popc`, `.and` or `.or`.
const Instruction *run_barrier_result(Warp &warp, const Instruction *instruction) {
  const std::array results{to_bits(warp.barrier_true_votes),
                           to_bits(warp.barrier_true_votes == warp.barrier_voters),
                           to_bits(warp.barrier_true_votes != 0)};
  warp.registers.write(instruction->destination, results.at(instruction->modifiers.variant));
  return instruction + 1;
}

Modifiers variant(unsigned index) { return {.variant = static_cast<std::uint8_t>(index)}; }

/// Takes `.sync`, checks the number of operands, and returns the mask of members.
Operand take_members(Translator &translator, Statement &statement, std::size_t other_operands) {
  const bool synchronises = statement.take(".sync");
  statement.expect_size(other_operands + (synchronises ? 1 : 0));
  return synchronises ? translator.source(statement[other_operands], u32_type) : Operand{};
}

void translate_shuffle(Translator &translator, Statement &statement) {
  const Operand members = take_members(translator, statement, 4);
  const Modifiers mode = variant(statement.take_one({".up", ".down", ".bfly", ".idx"}));
  statement.take_one({".b32"});
  const Operand a = translator.source(statement[1], u32_type);
  const Operand b = translator.source(statement[2], u32_type);
  const Operand c = translator.source(statement[3], u32_type);
  const bool is_pair = statement[0].kind == Argument::Kind::pair;
  if (is_pair)
    translator.emit(run_shuffle_range_test, translator.destination(statement[0].parts[1]),
                    {a, b, c}, mode);
  translator.emit(once_gathered<run_shuffle>,
                  translator.destination(is_pair ? statement[0].parts[0] : statement[0]),
                  {a, b, c, members}, mode);
}

void translate_vote(Translator &translator, Statement &statement) {
  const Operand members = take_members(translator, statement, 2);
  const unsigned mode = statement.take_one({".ballot", ".all", ".any", ".uni"});
  statement.take_one({mode == ballot ? ".b32" : ".pred"});
  const Operand predicate = translator.source(statement[1], predicate_type);
  translator.emit(once_gathered<run_vote>, translator.destination(statement[0]),
                  {predicate, {}, {}, members}, variant(mode));
}

void translate_barrier(Translator &translator, Statement &statement) {
  if (statement.take(".warp")) {
    statement.take_one({".sync"});
    statement.expect_size(1);
    // Before sm_70, the lanes must all be at the same instruction.
    translator.emit(translator.target().has_independent_threads ? once_gathered<go_on, true>
                                                                : once_gathered<go_on>,
                    zero_slot, {{}, {}, {}, translator.source(statement[0], u32_type)});
    return;
  }
  statement.take(".cta");
  // Before sm_70, every barrier is for whole warps.
  const bool aligned = statement.take(".aligned") || statement.opcode() == "bar" ||
                       !translator.target().has_independent_threads;
  const unsigned kind = statement.take_one({".sync", ".arrive", ".red"});
  const std::size_t first = kind == reduce ? 1 : 0;
  const bool counted = kind == arrive || statement.size() > 1 + 2 * first;
  statement.expect_size((counted ? 2 : 1) + 2 * first);
  const Operand barrier = translator.source(statement[first], u32_type);
  const Operand threads = counted ? translator.source(statement[first + 1], u32_type) : Operand{};
  const Operand vote = kind == reduce
                           ? translator.source(statement[statement.size() - 1], predicate_type)
                           : Operand{};
  translator.emit(aligned ? run_barrier<true> : run_barrier<false>, zero_slot,
                  {barrier, threads, vote}, variant(kind));
  if (kind == reduce) {
    const unsigned reduction = statement.take_one({".popc", ".and", ".or"});
    statement.take_one({reduction == 0 ? ".u32" : ".pred"});
    translator.emit(run_barrier_result, translator.destination(statement[0]), {},
                    variant(reduction));
  }
}

} // namespace

bool translate_collective(Translator &translator, Statement &statement) {
  const std::string_view opcode = statement.opcode();
  if (opcode == "shfl") {
    translate_shuffle(translator, statement);
  } else if (opcode == "vote") {
    translate_vote(translator, statement);
  } else if (opcode == "bar" || opcode == "barrier") {
    translate_barrier(translator, statement);
  } else if (opcode == "activemask") {
    statement.take_one({".b32"});
    emit_plain(translator, statement, run_active_mask, {});
  } else {
    return false;
  }
  return true;
}

} // namespace gangway::simulator::ptx
