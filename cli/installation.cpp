#include "cli/installation.hpp"

namespace gangway::cli {

Installation Installation::find() {
  const std::filesystem::path plugins =
      std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "lib" / "gangway";
  return {plugins, plugins / "simulator" / "cuda"};
}

} // namespace gangway::cli
