#pragma once

#include "plugin/hal/backend.hpp"

namespace gangway::profile {

/// The back end itself if nothing is recorded. Otherwise one that passes every call on to it, and
/// has the device time its work. So the records hold what the driver saw.
std::unique_ptr<Backend> with_recording(std::unique_ptr<Backend> backend, const DeviceInfo &info);

} // namespace gangway::profile
