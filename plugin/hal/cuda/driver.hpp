#pragma once

#include "plugin/hal/backend.hpp"

namespace gangway::cuda {

/// NVIDIA's driver. It must outlive the devices that it opens.
std::unique_ptr<Driver> make_driver();

} // namespace gangway::cuda
