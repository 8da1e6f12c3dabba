/// Tells the user that work has moved to the host, and keeps the first reason for the public API.
/// Thread-safe.
#pragma once

#include "plugin/hal/backend.hpp"

namespace gangway {

/// Says that the host takes the place of a device, at the level that the failure's verdict has.
void report_fallback(int number, std::string_view reason, const Failure &failure,
                     const DeviceInfo &device);
/// Only keeps the report, if it is the first.
void remember_fallback(std::string_view report);
/// Null if work never moved to the host. The text lives for ever.
const char *fallback_reason();

} // namespace gangway
