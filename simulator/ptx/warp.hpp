#pragma once

#include "simulator/engine/execution_counts.hpp"
#include "simulator/engine/memory_view.hpp"
#include "simulator/ptx/dynamic_stack.hpp"

#include <span>

namespace gangway::simulator::ptx {

class DeviceRuntime;
class Program;

inline constexpr unsigned barriers_per_block = 16;

/// Extents or coordinates in x, y and z.
using Triple = std::array<std::uint32_t, 3>;

constexpr std::uint64_t volume(const Triple &extents) {
  return std::uint64_t{extents[0]} * extents[1] * extents[2];
}

constexpr Triple coordinates(std::uint64_t index, const Triple &extents) {
  return {static_cast<std::uint32_t>(index % extents[0]),
          static_cast<std::uint32_t>(index / extents[0] % extents[1]),
          static_cast<std::uint32_t>(index / extents[0] / extents[1])};
}

/// What the warps of one block have in common. Owned by the block.
struct TeamContext {
  DeviceRuntime *runtime;
  Triple grid;
  Triple block;
  std::uint32_t dynamic_shared_bytes;
  Triple block_index;
  std::vector<std::byte> shared;
  /// What a pointer to a function may lead into.
  std::span<const std::shared_ptr<Program>> programs;
  /// In this round, a warp has looked as if it waited for memory to change.
  bool polled = false;
  ExecutionCounts counts;
};

/// What a warp brings to one of its block's barriers.
struct BarrierArrival {
  unsigned barrier = 0;
  std::uint32_t threads = 0; ///< how many the barrier waits for; 0 for the whole block
  bool waits = true;
  LaneMask voters = 0; ///< for a barrier that counts a predicate
  LaneMask true_votes = 0;
  /// These lanes may stand for their warp while its other lanes wait at other barriers.
  bool independent = false;
};

/// Up to 32 lanes, and where each of them is in the code. Lanes that are at the same place form a
/// group, and run in lock-step. A group diverges at a branch, and its halves wait for each other at
/// the branch's reconvergence point. That wait is given up if it keeps the warp from going on: when
/// the running lanes spin, or need the waiting ones at a shuffle or barrier. Owned by its block,
/// which one thread runs at a time.
///
/// The functions that return an instruction are for handlers to return in turn.
class Warp {
public:
  enum class State { ready, at_barrier, stuck, finished };

  Warp(TeamContext &team, unsigned index, const Code &kernel,
       std::span<const std::uint64_t> parameters);
  Warp(const Warp &) = delete;
  Warp &operator=(const Warp &) = delete;
  ~Warp();

  State state() const { return state_; }
  /// Runs until the warp blocks, ends, or has had its share of time. Throws KernelFault.
  void run_slice(MemoryView &memory);
  const BarrierArrival &arrival() const { return arrival_; }
  /// What the lanes at this barrier bring to it, in a warp whose lanes wait at several barriers, if
  /// they may pass it without the others.
  std::optional<BarrierArrival> partial_arrival(unsigned barrier) const;
  void leave_barrier(unsigned barrier);
  /// Equal at two times if the warp is at the same place with the same registers.
  std::uint64_t fingerprint() const;
  /// Says where each group is, and what it waits for.
  std::string position() const;

  Registers registers;
  DynamicStack dynamic_stack;
  /// What the last barrier counted: the threads that voted, and those that voted true.
  std::uint32_t barrier_voters = 0;
  std::uint32_t barrier_true_votes = 0;

  TeamContext &team() const { return team_; }
  MemoryView &memory() const { return *memory_; }
  unsigned index() const { return index_; }
  LaneMask live() const { return live_; }
  std::uint32_t local_frame() const { return local_frame_; }
  /// Null beyond the frames of the running function and its callers, and what they have allocated.
  std::byte *local(const Instruction *at, unsigned lane, std::uint64_t offset, unsigned bytes);

  const Instruction *jump(const Instruction *from, const Instruction *to) {
    return to > from || --budget_ > 0 ? to : set_aside(to);
  }
  /// Ends the warp's turn. The running lanes go on at `next`.
  const Instruction *yield(const Instruction *next) {
    budget_ = 0;
    return set_aside(next);
  }
  /// `lanes` go on at `theirs`, and the other running lanes at `others`.
  const Instruction *diverge(const Instruction *at, LaneMask lanes, const Instruction *theirs,
                             const Instruction *others);
  const Instruction *enter(const Instruction *call, const Code &callee);
  const Instruction *leave(const Instruction *at);
  const Instruction *exit();
  /// Runs the instruction again once all these lanes have come to it. With `anywhere`, it is also
  /// passed if the others wait in the same way at other instructions.
  const Instruction *await_lanes(const Instruction *at, LaneMask lanes, bool anywhere);
  const Instruction *await_barrier(const Instruction *at, const BarrierArrival &arrival);
  /// The running lanes may be waiting for someone else, who should get a turn soon.
  void note_polling(int cost);

  [[noreturn]] void fail(const Instruction *at, unsigned lane, KernelFault::Kind kind,
                         std::string_view what, std::uint64_t address = 0) const;
  AccessSite access_site(const Instruction *at, unsigned lane) const;

  static constexpr int slice_budget = 1000; ///< backward jumps and calls
  /// Local memory is interleaved by lane in pieces that hold any aligned access.
  static constexpr std::uint64_t local_piece = 16;
  static std::size_t local_index(unsigned lane, std::uint64_t offset) {
    return (offset / local_piece * warp_size + lane) * local_piece + offset % local_piece;
  }

private:
  enum class Wait { nothing, lanes, barrier };
  static constexpr int no_join = -1;
  struct LaneGroup {
    LaneMask lanes;
    const Instruction *next;
    SlotIndex frame;
    std::uint32_t local_frame;
    int join;
    Wait wait = Wait::nothing;
    LaneMask awaited = 0;
    bool meets_anywhere = false;
    BarrierArrival arrival;
  };
  struct Join {
    LaneGroup merged; ///< with the lanes that have arrived
    LaneMask expected;
  };

  LaneGroup current(const Instruction *next) const;
  const Instruction *set_aside(const Instruction *next);
  const Instruction *resume();
  void complete_joins(int join);
  void abandon_joins();
  bool gather();
  bool meet_apart();
  bool unblock();
  std::string backtrace(const Instruction *at, SlotIndex frame, unsigned lane, int depth) const;

  TeamContext &team_;
  MemoryView *memory_ = nullptr; ///< that of the thread which runs the slice
  unsigned index_;
  int budget_ = 0;
  LaneMask live_;
  std::uint32_t local_frame_ = 0;
  int join_ = no_join;
  unsigned polls_ = 0;
  State state_ = State::ready;
  BarrierArrival arrival_;
  std::vector<LaneGroup> groups_; ///< all but the running one
  std::vector<Join> joins_;
  std::vector<std::byte> local_;
};

} // namespace gangway::simulator::ptx
