#pragma once

#include "plugin/optimizer/lanes/lane_code.hpp"

namespace gangway::optimizer {

struct LaneRegion {
  /// In SSA form. Every lane of a team calls it, and it returns at once in those that are past the
  /// bound on the threads.
  Function body;
  /// Why the lanes have chunks even where the threads have no bound.
  std::optional<Obstacle> chunks_because;
};

/// Makes each lane a thread of a parallel region, if the region only uses the threads' numbers to
/// divide its loops.
Eligible<LaneRegion> use_all_lanes(LaneCode::Version region, const PassManager &passes);

} // namespace gangway::optimizer
