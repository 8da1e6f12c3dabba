#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <unordered_set>
#include <utility>

namespace gangway::simulator {

/// Tells a kernel that spins from one that computes, which keeps coming to new register values. One
/// that spins may be waiting for the host or for another queue, so it is given time before it
/// counts as stuck. Owned by one launch; not thread-safe.
class ProgressWatch {
public:
  void note_progress() { last_progress_ = Clock::now(); }
  bool wants_sample() const {
    return Clock::now() - std::max(last_sample_, last_progress_) >= between_samples;
  }

  /// A sample is the fingerprints of the warps that run, up to the first new one.
  void see(std::uint64_t fingerprint) { saw_new_state_ |= states_seen_.insert(fingerprint).second; }
  bool has_seen_new_state() const { return saw_new_state_; }
  bool ends_sample_stuck(std::chrono::seconds limit) {
    last_sample_ = Clock::now();
    if (std::exchange(saw_new_state_, false)) {
      last_progress_ = last_sample_;
      repeats_ = 0;
    }
    if (states_seen_.size() > most_states)
      states_seen_.clear();
    return ++repeats_ >= repeats_needed && last_sample_ - last_progress_ >= limit;
  }

private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds between_samples{20};
  static constexpr std::uint64_t repeats_needed = 8;
  static constexpr std::size_t most_states = 1 << 16;

  Clock::time_point last_progress_;
  Clock::time_point last_sample_;
  std::unordered_set<std::uint64_t> states_seen_;
  std::uint64_t repeats_ = 0;
  bool saw_new_state_ = false;
};

} // namespace gangway::simulator
