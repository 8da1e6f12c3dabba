/// Counts the devices for libgomp, and tells the user of those that are left out. This is the only
/// complete way to fall back, so all that can be learnt without a context is checked here.
#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/gcc/process.hpp"

#include <vector>

namespace gangway::gcc {

struct Count {
  std::vector<DeviceFacts> devices;
  /// There are devices, but none meets the program's requirements.
  bool unmet = false;
};

/// Ends the process where the verdict is fatal, so no lock may be held.
Count count_devices(Driver &driver, const Process &process);

} // namespace gangway::gcc
