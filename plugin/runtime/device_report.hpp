/// Words for the failure of a counted device.
#pragma once

#include "plugin/status/failure.hpp"

namespace gangway {

class Device;

/// A clause for a report's headline. The function turns a kernel's name into words.
std::string summary_of(const Failure &failure, std::string (*describe_kernel)(const std::string &));

/// Adds to the cure of a kernel's fault what a full heap has to do with it, and the command that
/// looks for its cause.
Failure with_way_to_check(Failure failure, const Device &device);

/// For a refused allocation that neither the device nor the host could hold; empty for any other.
std::string cure_for_bad_length(std::uint64_t bytes, std::uint64_t device_bytes);

} // namespace gangway
