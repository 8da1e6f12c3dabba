/// What the user is told when a counted device fails, or its work moves to the host. Thread-safe.
#pragma once

#include "plugin/device/device.hpp"

namespace gangway {

/// A clause for a report's headline.
std::string summary_of(const Failure &failure);
/// Adds to a kernel's fault the kernels in the program's own queues, what a full heap has to do
/// with it, and the command that looks for its cause.
void describe_kernel_fault(Failure &failure, Device &device);

/// Says that the host takes the place of a device, at the level that the failure's verdict has.
void report_fallback(int number, std::string_view reason, const Failure &failure,
                     const DeviceInfo &device);
/// Only keeps the report, if it is the first.
void remember_fallback(std::string_view report);
/// Null if work never moved to the host. The text lives for ever.
const char *fallback_reason();

} // namespace gangway
