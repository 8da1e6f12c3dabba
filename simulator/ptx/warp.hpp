#pragma once

#include "simulator/engine/kernel_fault.hpp"
#include "simulator/ptx/dynamic_stack.hpp"
#include "simulator/ptx/surroundings.hpp"

#include <span>

namespace gangway::simulator::ptx {

/// What a warp brings to one of its block's barriers.
struct BarrierArrival {
  unsigned barrier = 0;
  std::uint32_t threads = 0; ///< how many the barrier waits for; 0 for the whole block
  bool waits = true;
  LaneMask voters = 0; ///< for a barrier that counts a predicate
  LaneMask ayes = 0;
  /// These lanes may stand for their warp while its other lanes wait at other barriers.
  bool independent = false;
};

/// Up to 32 lanes, and where each of them is in the code. Lanes that are at the same place form a
/// strand, and run in lock-step. A strand parts at a branch, and the parts wait for each other at
/// the branch's rejoin point. That wait is given up if it keeps the warp from going on: when the
/// running lanes spin, or need the waiting ones at a shuffle or barrier. Owned by one Block.
///
/// The functions that return an instruction are for handlers to return in turn.
class Warp {
public:
  enum class State { ready, at_barrier, stuck, finished };

  Warp(Surroundings &surroundings, unsigned index, const Code &kernel,
       std::span<const std::uint64_t> parameters);
  Warp(const Warp &) = delete;
  Warp &operator=(const Warp &) = delete;
  ~Warp();

  State state() const { return state_; }
  /// Runs until the warp blocks, ends, or has had its share of time. Throws KernelFault.
  void run_slice(MemoryView &memory);
  const BarrierArrival &arrival() const { return arrival_; }
  /// For a stuck warp whose lanes wait at several barriers: what those at this one bring to it, if
  /// they may pass it without the others.
  std::optional<BarrierArrival> partial_arrival(unsigned barrier) const;
  void leave_barrier(unsigned barrier);
  /// Equal at two times if the warp is at the same place with the same registers.
  std::uint64_t fingerprint() const;
  /// For reports: where each strand is, and what it waits for.
  std::string position() const;

  Registers registers;
  DynamicStack dynamic_stack;
  /// What the last barrier counted: the threads that voted, and those that voted true.
  std::uint32_t barrier_voters = 0;
  std::uint32_t barrier_ayes = 0;

  Surroundings &surroundings() const { return surroundings_; }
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
  const Instruction *part(const Instruction *at, LaneMask lanes, const Instruction *theirs,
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
  Culprit blame(const Instruction *at, unsigned lane) const;

  static constexpr int slice_budget = 1000; ///< backward jumps and calls
  /// Local memory is interleaved by lane in pieces that hold any aligned access.
  static constexpr std::uint64_t local_piece = 16;
  static std::size_t local_index(unsigned lane, std::uint64_t offset) {
    return (offset / local_piece * warp_size + lane) * local_piece + offset % local_piece;
  }

private:
  enum class Wait { nothing, lanes, barrier };
  static constexpr int no_join = -1;
  struct Strand {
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
    Strand merged; ///< with the lanes that have arrived
    LaneMask expected;
  };

  Strand current(const Instruction *next) const;
  const Instruction *set_aside(const Instruction *next);
  const Instruction *resume();
  void complete_joins(int join);
  void abandon_joins();
  bool gather();
  bool meet_apart();
  bool unblock();
  std::string backtrace(const Instruction *at, SlotIndex frame, unsigned lane, int depth) const;

  Surroundings &surroundings_;
  MemoryView *memory_ = nullptr; ///< that of the thread which runs the slice
  unsigned index_;
  int budget_ = 0;
  LaneMask live_;
  std::uint32_t local_frame_ = 0;
  int join_ = no_join;
  unsigned polls_ = 0;
  State state_ = State::ready;
  BarrierArrival arrival_;
  std::vector<Strand> strands_; ///< all but the running one
  std::vector<Join> joins_;
  std::vector<std::byte> local_;
};

} // namespace gangway::simulator::ptx
