/// The target constructs, on a device that has been chosen. Each returns with its work finished,
/// and a failure aborts. Thread-safe.
#pragma once

#include "plugin/llvm/llvm_device.hpp"
#include "plugin/llvm/mapping/info_log.hpp"

namespace gangway::llvm {

void run_data_construct(LlvmDevice &target, Construct construct, const Clauses &clauses);
/// Maps the items, fills in the request's parameters, runs the kernel and unmaps.
void run_region(LlvmDevice &target, const Clauses &clauses, LaunchRequest request);

} // namespace gangway::llvm
