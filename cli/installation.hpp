#pragma once

#include <filesystem>

namespace gangway::cli {

/// Gangway's folders, found from the command's own file so that the tree can be moved.
struct Installation {
  std::filesystem::path plugins;
  /// The software drivers' folder, which a build may leave out, and their files.
  std::filesystem::path simulators;
  std::filesystem::path cuda_simulator;
  std::filesystem::path hsa_simulator;

  static Installation find();
};

/// Of this tree or of another, such as one that a module file has put on the path.
bool holds_gangways_plugins(const std::filesystem::path &folder);

} // namespace gangway::cli
