#include "simulator/engine/grid_runner.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>

namespace gangway::simulator {

bool GridRunner::step() {
  bool has_ended = false;
  try {
    has_ended = run_round();
  } catch (const KernelFault &fault) {
    for (const auto &observer : observers_)
      observer->on_fault(fault.in_kernel(grid_.kernel));
    throw fault.in_kernel(grid_.kernel);
  }
  for (const auto &observer : observers_)
    observer->on_step(has_ended);
  return has_ended;
}

bool GridRunner::run_round() {
  using enum Team::Round;
  while (resident_.size() < grid_.resident_teams && next_team_ < grid_.teams) {
    Team &team = *resident_.emplace_back(grid_.start_team(next_team_));
    team.observers_ = &observers_;
    team.index_ = next_team_++;
    last_progress_ = Clock::now();
  }
  workers_.take_turns(resident_.size(), [this](std::size_t index, MemoryView &memory) {
    Team &team = *resident_[index];
    team.last_round_ = team.run_round(memory);
    return team.last_round_ == busy;
  });
  const bool all_sleep =
      std::ranges::all_of(resident_, [](const auto &team) { return team->last_round_ == asleep; });
  std::erase_if(resident_, [](const auto &team) { return team->last_round_ == finished; });
  if (resident_.empty())
    return next_team_ == grid_.teams;
  // Warps that all sleep may be waiting for a thread of the host.
  if (all_sleep)
    sched_yield();
  fail_if_stuck();
  return false;
}

/// A kernel that computes keeps coming to new register values, and one that spins does not. It may
/// be waiting for the host or for another queue, so it is given time before it counts as stuck.
void GridRunner::fail_if_stuck() {
  constexpr std::chrono::milliseconds between_samples{20};
  constexpr std::uint64_t samples_needed = 8;
  constexpr std::size_t most_states = 1 << 16;
  if (Clock::now() - std::max(last_sample_, last_progress_) < between_samples)
    return;
  const bool has_progressed = std::ranges::any_of(
      resident_, [this](const auto &team) { return team->add_new_state(states_seen_); });
  last_sample_ = Clock::now();
  if (has_progressed) {
    last_progress_ = last_sample_;
    samples_without_progress_ = 0;
  }
  if (states_seen_.size() > most_states)
    states_seen_.clear();
  if (++samples_without_progress_ < samples_needed || last_sample_ - last_progress_ < stuck_after_)
    return;
  std::string report = fmt::format("stuck: no {} has made progress for {} s "
                                   "(GANGWAY_SIM_STUCK_SECONDS sets the limit)",
                                   grid_.warp_noun, stuck_after_.count());
  for (const auto &team : resident_)
    report += team->position();
  throw KernelFault(KernelFault::Kind::stuck, report);
}

} // namespace gangway::simulator
