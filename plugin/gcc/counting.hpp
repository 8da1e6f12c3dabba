/// Counts the devices for libgomp, and tells the user of those that are left out. This is the only
/// complete way to fall back, so all that can be learnt without a context is checked here.
#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/gcc/process.hpp"

#include <vector>

namespace gangway::gcc {

/// One vendor's part.
struct Count {
  std::unique_ptr<Driver> driver;
  std::vector<DeviceFacts> devices;
  /// There are devices, but none meets the program's requirements.
  bool unmet = false;
};

/// In the order of `gpu_vendors`. Both are counted at once, because what the user is told of one
/// depends on the other. Ends the process where the verdict is fatal, so no lock may be held.
std::array<Count, 2> count_devices(const Process &process);

} // namespace gangway::gcc
