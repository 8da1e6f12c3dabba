/// Whether a device suits a GCC program, as far as can be told without opening it.
#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/image/images.hpp"

namespace gangway::gcc {

/// The bits of libgomp's mask of `omp requires` clauses.
enum Requirement : unsigned {
  unified_address = 0x10,
  unified_shared_memory = 0x20,
  reverse_offload = 0x80,
  target_used = 0x200, ///< no clause: the compiler sets it
  self_maps = 0x400,
};

/// The clauses' names, separated by commas; an unknown bit by its number.
std::string requirement_names(unsigned mask);

Result<> check_requirements(const DeviceFacts &device, unsigned mask);

/// For an executable or library that has target regions. Without an image that fits, its regions
/// would run on the host while its data constructs used the device, and the results would be wrong.
Result<> check_images(const DeviceFacts &device, std::string_view path,
                      const image::Images &images);

/// The cure for code that does not suit the device.
std::string rebuild_for(const DeviceFacts &device);

} // namespace gangway::gcc
