/// Counts both vendors' GPUs for a program, and tells the user of those that are left out. This is
/// the only complete way to fall back, so all that can be learnt without a context is checked here.
#pragma once

#include "plugin/runtime/enumerate_devices.hpp"
#include "plugin/runtime/settings.hpp"

namespace gangway {

struct DeviceRequest {
  const Settings &settings;
  const ErrorHandler &errors;
  /// Whether the program has code for a vendor, or may yet load some.
  std::function<bool(Vendor)> may_use;
  Suitability suits;
  /// The program has a device that is no GPU.
  bool has_other_device = false;
  /// With OMP_TARGET_OFFLOAD=mandatory and no device, the first device construct will be fatal.
  bool runtime_enforces_mandatory = true;
  /// How a fatal verdict ends the process.
  ExitMode exit_mode = ExitMode::with_handlers;
};

/// One vendor's driver, and the devices that the program gets from it.
struct Count {
  std::unique_ptr<Driver> driver;
  std::vector<DeviceInfo> devices;
  /// There are devices, but none meets the program's requirements.
  bool unmet = false;
};

/// In the order of `gpu_vendors`. Both are counted at once, because what the user is told of one
/// depends on the other.
std::array<Count, 2> select_devices(const DeviceRequest &request);

/// The GPUs that were first selected, in the order of their numbers. Thread-safe.
std::vector<DeviceInfo> counted_gpus();

/// Says at `info` which GPU an OpenMP device is.
void log_device(int number, const DeviceInfo &device);

} // namespace gangway
