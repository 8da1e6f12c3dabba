#pragma once

#include "simulator/driver/driver_state.hpp"
#include "simulator/engine/grid_runner.hpp"

namespace gangway::simulator {

/// A kernel whose turn has come, with its observers. It counts as in progress while this lives.
/// Under GANGWAY_SIM_KERNEL_TIME it only takes that long. Owned by the queued work of its launch,
/// and used by one thread at a time.
class RunningKernel {
public:
  explicit RunningKernel(DriverState &driver) : driver_(driver), counted_(driver.counts) {}

  void start(Grid grid, MemoryView::Rights rights, bool reaches_all_host_memory);
  /// A step for the Scheduler, after `start`. True once the kernel has ended. Throws KernelFault.
  bool step();

private:
  DriverState &driver_;
  CallCounts::Kernel counted_;
  LaunchObservers observers_;
  std::unique_ptr<GridRunner> runner_; ///< null if the kernel is skipped
  std::optional<Scheduler::Clock::time_point> end_of_skip_;
};

} // namespace gangway::simulator
