#include "plugin/cuda/library.hpp"

#include "plugin/core/vendor_library.hpp"

namespace gangway::cuda {

Result<> Library::open() {
  VendorLibrary file = GANGWAY_TRY(VendorLibrary::open(
      "libcuda.so.1",
      "install NVIDIA's driver library; in a container, pass the GPU in (`--gpus all`, `--nv`)"));
  path = file.path();
#define GANGWAY_CUDA_BIND(name, parameters) file.bind(name);
  GANGWAY_CUDA_FUNCTIONS(GANGWAY_CUDA_BIND)
#undef GANGWAY_CUDA_BIND
  return file.check_complete("install a driver for CUDA 11.0 or later");
}

} // namespace gangway::cuda
