#include "simulator/engine/skipped_kernel.hpp"

#include "simulator/engine/note.hpp"

#include <atomic>

namespace gangway::simulator {

using Clock = Scheduler::Clock;

SkippedKernel::SkippedKernel(std::chrono::nanoseconds duration) {
  static std::atomic<bool> warned;
  if (!warned && !warned.exchange(true))
    note("kernels are not executed, because GANGWAY_SIM_KERNEL_TIME is set: the program's results "
         "are wrong");
  if (duration.count() != 0)
    end_ = Clock::now() + duration;
}

bool SkippedKernel::step() const {
  if (end_ == Clock::time_point::min() || Clock::now() >= end_)
    return true;
  Scheduler::pause_until(end_);
  return false;
}

} // namespace gangway::simulator
