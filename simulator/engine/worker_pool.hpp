#pragma once

#include "simulator/engine/memory_view.hpp"

#include <chrono>
#include <deque>

namespace gangway::simulator {

/// The host threads that run the teams (blocks or work-groups) of one launch, each with its own
/// view of memory. A short launch stays on the caller's thread, where teams take their turns in
/// order. Owned by one launch; only one launch of a driver may be taking turns at a time.
class WorkerPool {
public:
  /// Gives each warp or wave of a team one slice. True if the team has more to do, and shows no
  /// sign of waiting for another.
  using Round = std::function<bool(std::size_t team, MemoryView &memory)>;

  WorkerPool(const MemoryView &memory, unsigned threads) : views_(1, memory), threads_(threads) {}

  /// Gives each team a turn of one round or more. If rounds throw, this throws the exception of
  /// the first such team, once all threads have stopped.
  void take_turns(std::size_t teams, const Round &round);

private:
  using Clock = std::chrono::steady_clock;

  void share_turns(std::size_t first, std::size_t teams, const Round &round);

  std::deque<MemoryView> views_;
  unsigned threads_;
  Clock::duration time_alone_{};
};

} // namespace gangway::simulator
