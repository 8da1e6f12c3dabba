/// Starts a driver and finds out which of its devices a program can use. Used by one thread.
#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/hal/cuda/driver.hpp"
#include "plugin/hal/hsa/driver.hpp"
#include "plugin/os/system_probe.hpp"
#include "plugin/policy/error_handler.hpp"

#include <functional>
#include <vector>

namespace gangway {

/// The vendors that have a back end, in the order in which their devices are numbered.
inline constexpr std::array gpu_vendors{Vendor::cuda, Vendor::hsa};

/// Makes a vendor's driver, which is not yet started. The caller owns it.
inline std::unique_ptr<Driver> make_driver(Vendor vendor) {
  return vendor == Vendor::hsa ? hsa::make_driver() : cuda::make_driver();
}

struct Enumeration {
  struct Obstacle {
    Vendor vendor;
    /// Empty where the driver as a whole can't be used.
    std::optional<int> ordinal;
    Failure failure; ///< with its verdict
    /// Empty unless the device could be described.
    std::string pci_address;
  };
  std::vector<DeviceInfo> usable;
  std::vector<Obstacle> obstacles;
};

/// Fails for a device that does not suit the program.
using Suitability = std::function<Result<>(const DeviceInfo &)>;

/// Whether a failed start could come from a kernel module or a device node that is missing or
/// closed.
bool may_be_a_device_node(const Failure &failure);

/// Opens no device, and prints only retries and warnings of the variables that choose GPUs. With a
/// local rank, only the device that it chooses is listed as usable.
Enumeration enumerate_devices(Driver &driver, const ErrorHandler &errors, const Suitability &suits,
                              std::optional<unsigned> local_rank);

/// For a driver that has shown no GPU or refused its list: quotes the list, and makes it the
/// subject of the cure if nothing else in the machine is amiss.
void blame_visibility_list(Failure &failure, Vendor vendor, const SystemProbe &probe);

/// Warns if the `count` GPUs that a driver shows are not those that the variables ask for.
void check_visibility_lists(Vendor vendor, int count);

} // namespace gangway
