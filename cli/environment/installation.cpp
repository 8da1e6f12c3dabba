#include "cli/environment/installation.hpp"

namespace gangway::cli {

Installation Installation::find() {
  const std::filesystem::path plugins =
      std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "lib" / "gangway";
  const std::filesystem::path simulators = plugins / "simulator";
  return {plugins, simulators, simulators / "cuda/libcuda.so.1",
          simulators / "hsa/libhsa-runtime64.so.1"};
}

} // namespace gangway::cli
