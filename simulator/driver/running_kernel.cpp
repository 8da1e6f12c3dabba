#include "simulator/driver/running_kernel.hpp"

#include "simulator/engine/note.hpp"

namespace gangway::simulator {

void RunningKernel::start(Grid grid, MemoryView::Rights rights, bool reaches_all_host_memory) {
  const Settings &settings = driver_.settings;
  if (settings.kernel_time) {
    static std::atomic<bool> warned;
    if (!warned && !warned.exchange(true))
      note(
          "kernels are not executed, because GANGWAY_SIM_KERNEL_TIME is set: the program's results "
          "are wrong");
    if (settings.kernel_time->count() != 0)
      end_of_skip_ = Scheduler::Clock::now() + *settings.kernel_time;
    return;
  }
  for (Observer *observer : driver_.observers)
    observer->on_launch(grid.kernel, observers_);
  runner_ = std::make_unique<GridRunner>(
      std::move(grid),
      MemoryView(driver_.memory, std::move(rights), reaches_all_host_memory, observers_),
      observers_, settings.threads, settings.stuck_after);
}

bool RunningKernel::step() {
  if (runner_)
    return runner_->step();
  if (!end_of_skip_ || Scheduler::Clock::now() >= *end_of_skip_)
    return true;
  driver_.scheduler.pause_until(*end_of_skip_);
  return false;
}

} // namespace gangway::simulator
