#pragma once

#include "simulator/engine/worker_pool.hpp"

#include <unordered_set>

namespace gangway::simulator {

/// A CUDA block or an HSA work-group in progress. Owned by a GridRunner, and run by one thread at a
/// time.
class Team {
public:
  enum class Round {
    busy,    ///< it has more to do
    polling, ///< it seems to wait for memory to change
    asleep,  ///< all of its warps have asked to sleep
    finished
  };
  /// Hashes of the positions and registers that warps have had.
  using States = std::unordered_set<std::uint64_t>;

  virtual ~Team() = default;

  /// Gives each warp that can run one time slice. Throws KernelFault.
  virtual Round run_round(MemoryView &memory) = 0;
  /// Adds the warps' states to `seen`, up to the first new one. False if none is new.
  virtual bool add_new_state(States &seen) const = 0;
  /// Says where each warp stands, for the report of a stuck kernel.
  virtual std::string position() const = 0;

protected:
  void report_barrier(unsigned barrier) const {
    for (const auto &observer : *observers_)
      observer->on_barrier(index_, barrier);
  }

private:
  friend class GridRunner;
  const LaunchObservers *observers_ = nullptr;
  std::uint64_t index_ = 0;
  Round last_round_ = Round::busy;
};

/// A launch, as an instruction set describes it to the GridRunner.
struct Grid {
  std::string_view kernel;
  const char *warp_noun; ///< "warp" or "wave", for reports
  std::uint64_t teams;
  std::size_t resident_teams; ///< how many the device holds at once
  /// This function outlives its teams, so they may point into what it has captured.
  std::function<std::unique_ptr<Team>(std::uint64_t index)> start_team;
};

/// Runs one launch, which owns it. Teams start in order, and the resident ones take turns, because
/// any warp may spin on memory that another, or the host, will write. Not thread-safe.
class GridRunner {
public:
  /// `observers` must outlive it, and be those of `memory`.
  GridRunner(Grid grid, const MemoryView &memory, const LaunchObservers &observers,
             unsigned host_threads, std::chrono::seconds stuck_after)
      : grid_(std::move(grid)), observers_(observers), workers_(memory, host_threads),
        stuck_after_(stuck_after) {}

  /// Runs for a moment, and returns true once the kernel has ended. Throws KernelFault.
  bool step();

private:
  using Clock = std::chrono::steady_clock;

  bool run_round();
  void fail_if_stuck();

  Grid grid_;
  const LaunchObservers &observers_;
  WorkerPool workers_;
  std::uint64_t next_team_ = 0;
  std::vector<std::unique_ptr<Team>> resident_;
  std::chrono::seconds stuck_after_;
  Clock::time_point last_progress_;
  Clock::time_point last_sample_;
  Team::States states_seen_;
  std::uint64_t samples_without_progress_ = 0;
};

} // namespace gangway::simulator
