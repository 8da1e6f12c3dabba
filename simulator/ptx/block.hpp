#pragma once

#include "simulator/ptx/warp.hpp"

#include <deque>

namespace gangway::simulator::ptx {

/// One block of a launch: its warps, its shared memory and its barriers. Owned by one Launch.
class Block {
public:
  enum class State { running, deadlocked, finished };
  static constexpr unsigned barrier_count = 16;

  Block(Surroundings surroundings, const Code &kernel, std::span<const std::uint64_t> parameters);
  Block(const Block &) = delete;
  Block &operator=(const Block &) = delete;

  /// Gives each warp that can run one slice. Throws KernelFault.
  State run_round(MemoryView &memory);
  bool polled() const { return surroundings_.polled; }
  bool is_finished() const { return exited_threads_ == warps_.size() * warp_size; }
  const std::deque<Warp> &warps() const { return warps_; }
  std::string position() const;

private:
  struct Barrier {
    std::uint32_t expected = 0; ///< threads; 0 for all that are left
    std::uint32_t arrived = 0;
    std::uint32_t voters = 0;
    std::uint32_t ayes = 0;
    std::vector<Warp *> waiting;
  };

  void arrive(Warp &warp, const BarrierArrival &arrival);
  bool release_parted_warps();
  bool release_if(Barrier &barrier, std::uint32_t excused);

  Surroundings surroundings_;
  std::deque<Warp> warps_;
  std::uint32_t exited_threads_ = 0;
  bool first_warp_left_barrier_ = false;
  std::array<Barrier, barrier_count> barriers_;
};

} // namespace gangway::simulator::ptx
