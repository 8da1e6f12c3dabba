#pragma once

#include "simulator/amdgpu/disassembler.hpp"
#include "simulator/amdgpu/instruction.hpp"
#include "simulator/amdgpu/modifiers.hpp"
#include "simulator/amdgpu/source_lines.hpp"
#include "simulator/amdgpu/target.hpp"

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

namespace gangway::simulator::amdgpu {

class InstructionSet;

/// Instructions that run one after another; only the last can branch or make the wave wait.
struct Block {
  std::vector<Instruction> instructions; ///< never empty
  std::size_t cost = 1;                  ///< what running them takes of a wave's slice
  std::uint64_t end = 0;                 ///< the address after them
  RegisterCounts needs;
  std::vector<RegisterCounts> needs_of_each;
};

/// The code of one image, decoded as it is first run. Owned by the Image. Thread-safe.
class CodeCache {
public:
  /// `code` is the image's executable part, which lies at `start` on the device. `functions` has
  /// names by address.
  CodeCache(const Target &target, const InstructionSet &instructions, Disassembler disassembler,
            std::uint64_t start, std::span<const std::byte> code,
            std::map<std::uint64_t, std::string> functions);

  const Target &target() const { return target_; }
  bool holds(std::uint64_t address) const {
    return address % 4 == 0 && (address - start_) / 4 < blocks_by_word_.size();
  }
  /// The address must be one that this holds.
  const Block &block_at(std::uint64_t address) {
    const Block *block = blocks_by_word_[(address - start_) / 4].load(std::memory_order_acquire);
    return block != nullptr ? *block : decode_block(address - start_);
  }

  std::uint64_t address_of(const Instruction &instruction) const {
    return start_ + instruction.position;
  }
  /// Such as `main+0x1c`, with the source line if it is known.
  std::string place_of(std::uint64_t address) const;
  std::string text_at(std::uint64_t address);
  /// What the software device lacks to run an instruction that could not be translated.
  std::string unsupported_at(std::uint32_t position);

  /// The source lines, which the loader sets before any code runs.
  SourceLines lines;

private:
  const Block &decode_block(std::uint64_t position);
  bool decode_into(Block &block, std::uint64_t &position, bool &is_indexing);

  Target target_;
  const InstructionSet &instructions_;
  std::uint64_t start_;
  std::span<const std::byte> code_;
  std::map<std::uint64_t, std::string> functions_;
  std::vector<std::atomic<const Block *>> blocks_by_word_;
  std::mutex mutex_; ///< guards all below
  Disassembler disassembler_;
  std::deque<Block> blocks_;
  std::deque<Modifiers> modifiers_;
  std::map<std::uint32_t, std::string> unsupported_;
};

} // namespace gangway::simulator::amdgpu
