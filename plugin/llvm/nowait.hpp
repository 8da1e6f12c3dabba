/// `nowait` regions. libomp runs each as a task on one of a few helper threads, which mostly stays
/// with it. The last free one passes its region to a thread of ours, and so can take further tasks.
/// Thread-safe.
#pragma once

#include "plugin/llvm/constructs.hpp"

namespace gangway::llvm {

void run_nowait_region(LlvmDevice &target, const Clauses &clauses, const LaunchRequest &request);
/// libomp calls this in place of a task that has passed its region on, until the handle is null.
void poll_nowait_region(void *&handle);

} // namespace gangway::llvm
