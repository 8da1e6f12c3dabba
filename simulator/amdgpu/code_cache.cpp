#include "simulator/amdgpu/code_cache.hpp"

#include "simulator/amdgpu/instruction_set.hpp"
#include "simulator/amdgpu/translation.hpp"
#include "simulator/amdgpu/wave.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::simulator::amdgpu {
namespace {

constexpr Definition nothing;

void report_unsupported(Wave &wave, const Instruction &instruction) {
  wave.fail(instruction, KernelFault::Kind::illegal_instruction,
            wave.code().unsupported_at(instruction.position));
}

/// VCCZ and EXECZ are rare as sources, so they are worked out only before those who read them.
void update_zero_flags(Wave &wave, const Instruction &) {
  wave.words[slot::vcc_is_zero] = wave.pair(slot::vcc) == 0;
  wave.words[slot::exec_is_zero] = wave.exec() == 0;
}

/// Waits and cache operations are skipped, but the host may still let a load pass an earlier store.
void prepare_coherent_load(Wave &wave, const Instruction &) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  wave.note_polling();
}

bool is_zero_flag(const Operand &source) {
  return source.slot == slot::vcc_is_zero || source.slot == slot::exec_is_zero;
}

void append(Block &block, const Instruction &instruction, const RegisterCounts &needs) {
  block.instructions.push_back(instruction);
  block.needs_of_each.push_back(needs);
  block.needs = {std::max(block.needs.scalars, needs.scalars),
                 std::max(block.needs.vectors, needs.vectors),
                 std::max(block.needs.accumulators, needs.accumulators)};
}

void translate(const InstructionSet &set, Translation &translation) {
  const std::string mnemonic(translation.mnemonic());
  const Definition *definition = set.find(mnemonic);
  if (definition == nullptr)
    throw Unsupported("the instruction " + mnemonic);
  if (const Definition *saturating = set.find(mnemonic + " clamp");
      saturating != nullptr && translation.take_modifier("clamp"))
    definition = saturating;
  translation.instruction.definition = definition;
  translation.instruction.run = definition->run;
  definition->translate(translation);
  translation.require_all_taken();
}

} // namespace

CodeCache::CodeCache(const Target &target, const InstructionSet &instructions,
                     Disassembler disassembler, std::uint64_t start,
                     std::span<const std::byte> code,
                     std::map<std::uint64_t, std::string> functions)
    : target_(target), instructions_(instructions), start_(start), code_(code),
      functions_(std::move(functions)), blocks_by_word_(code.size() / 4),
      disassembler_(std::move(disassembler)) {}

/// Moves `position` past one instruction, and returns false if that ends the block. One that can't
/// be translated faults only if it is reached.
bool CodeCache::decode_into(Block &block, std::uint64_t &position, bool &is_indexing) {
  const auto here = static_cast<std::uint32_t>(position);
  const auto refuse = [&](std::string reason) {
    unsupported_[here] = std::move(reason);
    append(block, {.run = report_unsupported, .position = here}, {});
    return false;
  };
  std::uint32_t first_word = 0;
  std::memcpy(&first_word, &code_[here], sizeof first_word);
  const Disassembler::Line line = disassembler_.read(code_.subspan(here));
  if (line.bytes == 0)
    return refuse(fmt::format("{:#010x} is not an instruction of {}", first_word, target_.name));
  position += line.bytes;

  Translation translation(line.text, first_word, start_ + position);
  try {
    translate(instructions_, translation);
    instructions_.follow_indexing(translation, is_indexing);
  } catch (const Unsupported &error) {
    return refuse(fmt::format("the software device lacks {}", error.what()));
  }
  Instruction &instruction = translation.instruction;
  instruction.position = here;
  if (translation.modifiers)
    instruction.modifiers = &modifiers_.emplace_back(*translation.modifiers);
  const bool reads_zero_flag = std::ranges::any_of(instruction.sources, is_zero_flag);
  block.cost += (reads_zero_flag ? 1 : 0) + (instruction.run != nullptr ? 1 : 0);
  if (reads_zero_flag)
    append(block, {.run = update_zero_flags, .position = here}, {});
  if (translation.is_coherent_load)
    append(block, {.run = prepare_coherent_load, .position = here}, {});
  if (instruction.run != nullptr)
    append(block, instruction, translation.needs);
  return !translation.definition().is(ends_block);
}

const Block &CodeCache::decode_block(std::uint64_t position) {
  // Where the compiler makes no tail calls, a block takes stack in proportion to its length.
  constexpr std::size_t longest = 1024;
  const std::scoped_lock lock(mutex_);
  std::atomic<const Block *> &entry = blocks_by_word_[position / 4];
  if (const Block *known = entry.load())
    return *known;
  Block &block = blocks_.emplace_back();
  bool is_indexing = false;
  for (bool goes_on = true; goes_on && holds(start_ + position);)
    goes_on = decode_into(block, position, is_indexing) &&
              (is_indexing || block.instructions.size() < longest);
  if (block.instructions.empty())
    append(block, {.run = [](Wave &, const Instruction &) {}, .definition = &nothing}, {});
  block.end = start_ + position;
  block.instructions.shrink_to_fit();
  instructions_.choose_steps(block.instructions);
  entry.store(&block, std::memory_order_release);
  return block;
}

std::string CodeCache::unsupported_at(std::uint32_t position) {
  const std::scoped_lock lock(mutex_);
  return unsupported_.at(position);
}

std::string CodeCache::place_of(std::uint64_t address) const {
  const auto after = functions_.upper_bound(address);
  if (after == functions_.begin() || address - start_ > code_.size())
    return fmt::format("the code at {:#x}", address);
  const std::string line = lines.at(address);
  return fmt::format("{}+{:#x}{}{}", std::prev(after)->second, address - std::prev(after)->first,
                     line.empty() ? "" : " at ", line);
}

std::string CodeCache::text_at(std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  return holds(address) ? disassembler_.read(code_.subspan(address - start_)).text : "";
}

} // namespace gangway::simulator::amdgpu
