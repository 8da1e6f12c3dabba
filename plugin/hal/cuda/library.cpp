#include "plugin/hal/cuda/library.hpp"

#include <fmt/core.h>

namespace gangway::cuda {

Result<> Library::open() {
  VendorLibrary file = GANGWAY_TRY(VendorLibrary::open(
      "libcuda.so.1",
      "install NVIDIA's driver library; in a container, pass the GPU in (`--gpus all`, `--nv`)"));
  path = file.path();
  labeller = file.labeller();
  file_identity = identity_of_file(path);
#define GANGWAY_CUDA_BIND(name, parameters) file.bind(name);
  GANGWAY_CUDA_FUNCTIONS(GANGWAY_CUDA_BIND)
#undef GANGWAY_CUDA_BIND
  file.bind_if_there(cuCtxGetId, cuCtxGetId.name());
  // The first version gives every MIG instance its card's id.
  file.bind_if_there(cuDeviceGetUuid, "cuDeviceGetUuid_v2");
  return file.check_complete("install a driver for CUDA 11.0 or later");
}

} // namespace gangway::cuda
