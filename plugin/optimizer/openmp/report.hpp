/// What the optimizer has done to a kernel, and why not more. Plain values.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gangway::optimizer {

/// What rules a pass out, in the program's terms.
struct Obstacle {
  std::string what;
  /// Empty if the program's author can do nothing about it.
  std::string cure;
};

enum class Lanes {
  /// A thread is a warp, and all its lanes do the same.
  one,
  /// GCC has spread a `simd` loop over the lanes itself.
  simd,
  /// A thread is a lane, with one chunk of the iterations.
  chunks,
  /// A lane takes one iteration at a time, next to its neighbour's.
  neighbours,
};

struct ParallelReport {
  /// `FILE:LINE`. Empty without line information.
  std::string place;
  Lanes lanes = Lanes::one;
  /// Why it is `one` or `chunks`.
  std::optional<Obstacle> obstacle;
};

/// What the launch of a lean kernel must know.
struct LeanTraits {
  bool needs_stacks = false;
  /// It has parallel regions, and in all of them a thread is a lane.
  bool threads_are_lanes = false;
  /// The numbers of its teams only divide loops, so the program can't tell how many there are.
  bool hides_teams = false;
  /// It takes libgomp's lock for atomic operations, or makes atomic updates in place of that.
  bool takes_lock = false;
  bool skips_lock = false;

  bool operator==(const LeanTraits &) const = default;
};

struct KernelReport {
  std::string name;
  std::string place;
  /// Empty if it keeps libgomp's fork and join, for the reason in `obstacle`.
  std::optional<LeanTraits> lean;
  std::optional<Obstacle> obstacle;
  std::vector<ParallelReport> parallel_regions;
};

} // namespace gangway::optimizer
