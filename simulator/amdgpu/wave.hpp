#pragma once

#include "simulator/amdgpu/instruction.hpp"
#include "simulator/engine/memory_view.hpp"

#include <cstring>
#include <span>

namespace gangway::simulator::amdgpu {

struct Block;
class CodeCache;
struct DispatchRequest;
struct KernelDescriptor;

using Triple = std::array<std::uint32_t, 3>;

/// What the waves of one work-group have in common. Owned by the work-group.
struct TeamContext {
  const DispatchRequest *request;
  const KernelDescriptor *descriptor;
  CodeCache *code;
  Triple group_id;
  Triple group_size; ///< smaller than the packet's at the edge of the grid
  std::vector<std::byte> lds;
  /// In this round, a wave has looked as if it waited for memory to change.
  bool polled = false;

  unsigned items() const { return group_size[0] * group_size[1] * group_size[2]; }
  unsigned waves() const { return (items() + wave_size - 1) / wave_size; }
};

/// Fields of the MODE register.
namespace mode {
inline constexpr std::uint32_t nan_clamps_to_zero = 1 << 8;
inline constexpr std::uint32_t ieee = 1 << 9;
/// Rounds to nearest and keeps denormals, as the host does.
inline constexpr std::uint32_t usual = ieee | nan_clamps_to_zero | 0xf0;
} // namespace mode

/// 64 lanes that run one instruction at a time. It owns its scratch memory. Owned by its
/// work-group, which one thread runs at a time.
class Wave {
public:
  enum class State { ready, yielding, asleep, at_barrier, finished };
  static constexpr unsigned no_lane = wave_size;

  /// Sets the registers that the kernel's descriptor asks for; the rest hold junk.
  Wave(TeamContext &team, unsigned index);
  Wave(const Wave &) = delete;
  Wave &operator=(const Wave &) = delete;
  ~Wave();

  /// Runs until it must wait, or for a bounded time.
  void run_slice(MemoryView &memory);
  void note_polling() { team_.polled = true; }

  std::uint32_t read32(const Operand &source, unsigned lane) const {
    return words[source.slot + (lane & source.lane_bits)] ^ source.flipped[0];
  }
  std::uint64_t read64(const Operand &source, unsigned lane) const {
    const std::uint32_t high =
        words[source.slot + (lane & source.lane_bits) + source.lane_bits + 1] ^ source.flipped[1];
    return std::uint64_t{high} << 32 | read32(source, lane);
  }
  std::uint64_t pair(SlotIndex first) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &words[first], sizeof bits);
    return bits;
  }
  void set_pair(SlotIndex first, std::uint64_t bits) {
    std::memcpy(&words[first], &bits, sizeof bits);
  }
  LaneMask exec() const { return pair(slot::exec); }
  void write_lane(SlotIndex row, unsigned lane, std::uint64_t bits, unsigned word_count) {
    words[row + lane] = static_cast<std::uint32_t>(bits);
    if (word_count == 2)
      words[row + wave_size + lane] = static_cast<std::uint32_t>(bits >> 32);
  }

  /// The code of the image in which the wave last ran.
  CodeCache &code() const { return *code_; }
  MemoryView &memory() const { return *memory_; }
  std::span<std::byte> lds() const { return team_.lds; }
  /// The wave's scratch memory, which is empty if the kernel has none.
  const Range &scratch() const { return scratch_; }
  const RegisterCounts &allocation() const { return allocation_; }

  /// These follow calls and returns, for reports.
  void call(const Instruction &instruction, std::uint64_t target);
  void jump(const Instruction &instruction, std::uint64_t target);

  [[noreturn]] void fail(const Instruction &instruction, KernelFault::Kind kind,
                         std::string_view what, unsigned lane = no_lane,
                         std::uint64_t address = 0) const;
  AccessSite access_site(const Instruction &instruction, unsigned lane) const;
  /// A line for the report of a stuck kernel.
  std::string position() const;
  std::uint64_t fingerprint() const;

  State state = State::ready;
  /// While a block runs, the address after it.
  std::uint64_t counter = 0;
  std::uint32_t mode = 0;
  alignas(64) std::array<std::uint32_t, slot::end> words;

private:
  void allocate_registers();
  void set_scalar_registers();
  void set_item_ids();
  /// Null if no image has code there.
  CodeCache *code_at(std::uint64_t address) const;
  void require_code_at(const Instruction &instruction, std::uint64_t target) const;
  [[noreturn]] void fail_for_registers(const Block &block) const;
  std::string name() const;
  std::string backtrace(std::uint64_t address, std::size_t depth) const;

  TeamContext &team_;
  CodeCache *code_ = team_.code;
  MemoryView *memory_ = nullptr; ///< that of the thread which runs the slice
  unsigned index_;
  RegisterCounts allocation_;
  Range scratch_;
  std::vector<std::uint64_t> return_addresses_;
};

} // namespace gangway::simulator::amdgpu
