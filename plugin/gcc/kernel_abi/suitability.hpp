/// Whether a device suits a GCC program, as far as can be told without opening it. Pure functions.
#pragma once

#include "plugin/image/images.hpp"
#include "plugin/runtime/requirements.hpp"

namespace gangway::gcc {

/// Keeps those of a GCC program's `omp requires` clauses that depend on the device.
constexpr unsigned asked_of_device(unsigned requirements) {
  return requirements & ~reverse_offload;
}

/// Whether Gangway serves this release of libgomp.
Result<> check_release(int libgomp_release);

/// Whether the device and libgomp together meet a program's `omp requires` clauses.
Result<> check_clauses(const DeviceInfo &device, unsigned requirements, int libgomp_release);

/// For an executable or library that has target regions. Without an image that fits, its regions
/// would run on the host while its data constructs used the device, and the results would be wrong.
Result<> check_images(const DeviceInfo &device, std::string_view path, const image::Images &images);

/// The `-march` for an NVIDIA GPU, as 80 for sm_80: the newest that the GPU runs and that every
/// release of GCC knows. The driver compiles that PTX for any later GPU.
int nvptx_architecture_for(int capability);

/// The cure for code that does not suit the device.
std::string rebuild_for(const DeviceInfo &device);

} // namespace gangway::gcc
