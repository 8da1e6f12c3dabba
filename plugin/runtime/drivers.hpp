#pragma once

#include "plugin/hal/cuda/driver.hpp"
#include "plugin/hal/hsa/driver.hpp"

namespace gangway {

/// The vendors that have a back end, in the order in which their devices are numbered.
inline constexpr std::array gpu_vendors{Vendor::cuda, Vendor::hsa};

/// Makes a vendor's driver, which is not yet started. The caller owns it.
inline std::unique_ptr<Driver> make_driver(Vendor vendor) {
  return vendor == Vendor::hsa ? hsa::make_driver() : cuda::make_driver();
}

} // namespace gangway
