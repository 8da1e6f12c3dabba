/// Words for the failure of a counted device. Thread-safe.
#pragma once

#include "plugin/status/failure.hpp"

namespace gangway {

class Device;

/// A clause for a report's headline.
std::string summary_of(const Failure &failure);
/// Adds to a kernel's fault the kernels in the program's own queues, what a full heap has to do
/// with it, and the command that looks for its cause.
void describe_kernel_fault(Failure &failure, Device &device);

} // namespace gangway
