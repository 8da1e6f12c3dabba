#include "cli/installation.hpp"

namespace gangway::cli {

Installation Installation::find() {
  const std::filesystem::path plugins =
      std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "lib" / "gangway";
  return {plugins, plugins / "simulator/cuda/libcuda.so.1",
          plugins / "simulator/hsa/libhsa-runtime64.so.1"};
}

} // namespace gangway::cli
