#pragma once

#include "simulator/engine/scheduler.hpp"

namespace gangway::simulator {

/// Stands for a kernel under GANGWAY_SIM_KERNEL_TIME: it does nothing, and takes that long from its
/// creation. The first in a driver warns that results are wrong.
class SkippedKernel {
public:
  explicit SkippedKernel(std::chrono::nanoseconds duration);

  /// For a step of the Scheduler. True once the time is up.
  bool step() const;

private:
  Scheduler::Clock::time_point end_ = Scheduler::Clock::time_point::min();
};

} // namespace gangway::simulator
