/// Words for the failure of a counted device.
#pragma once

#include "plugin/status/failure.hpp"

namespace gangway {

/// A clause for a report's headline. The function turns a kernel's name into words.
std::string summary_of(const Failure &failure, std::string (*describe_kernel)(const std::string &));

/// The name itself, unless it is a C++ function's.
std::string demangled(const std::string &name);

} // namespace gangway
