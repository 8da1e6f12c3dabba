#include "plugin/cuda/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

namespace gangway::cuda {

Result<> Library::open() {
  void *handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    const std::string_view reason = dlerror();
    // A file that is there but won't load is a broken installation, GPU or not.
    const bool is_missing = reason.starts_with("libcuda.so.1: cannot open");
    return std::unexpected(Failure::found(
        is_missing ? Cause::no_device : Cause::broken_installation, std::string(reason),
        "install NVIDIA's driver library; in a container, pass the GPU in (`--gpus all`, `--nv`)"));
  }
  if (const link_map *map = nullptr;
      dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&map)) == 0)
    path = map->l_name;

  const char *missing = nullptr;
  const auto bind = [&](auto &function) {
    void *address = dlsym(handle, function.name());
    function.bind(address);
    if (address == nullptr && missing == nullptr)
      missing = function.name();
  };
#define GANGWAY_CUDA_BIND(name, parameters) bind(name);
  GANGWAY_CUDA_FUNCTIONS(GANGWAY_CUDA_BIND)
#undef GANGWAY_CUDA_BIND
  if (missing != nullptr)
    return std::unexpected(Failure::found(Cause::broken_installation,
                                          fmt::format("{} has no {}", path, missing),
                                          "install a driver for CUDA 11.0 or later"));
  return {};
}

} // namespace gangway::cuda
