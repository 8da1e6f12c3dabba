/// The target constructs, on a device that has been chosen. All but a `nowait` region return with
/// their work finished, and a failure aborts. Thread-safe.
#pragma once

#include "plugin/llvm/llvm_device.hpp"
#include "plugin/llvm/mapping/info_log.hpp"

namespace gangway::llvm {

void run_data_construct(LlvmDevice &target, Construct construct, const Clauses &clauses);
/// Maps the items, fills in the request's parameters, runs the kernel and unmaps.
void run_region(LlvmDevice &target, const Clauses &clauses, LaunchRequest request);

/// libomp runs each `nowait` region as a task on one of a few helper threads, which mostly stays
/// with it. The last free one passes its region to a thread of ours, and so can take further tasks.
void run_nowait_region(LlvmDevice &target, const Clauses &clauses, const LaunchRequest &request);
/// libomp calls this in place of a task that has passed its region on, until the handle is null.
void poll_nowait_region(void *&handle);

} // namespace gangway::llvm
