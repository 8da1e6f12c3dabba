#pragma once

#include <filesystem>

namespace gangway::cli {

inline constexpr std::string_view interposer_name = "libgangway-interpose.so";

/// Gangway's folders, found from the command's own file so that the tree can be moved.
struct Installation {
  std::filesystem::path plugins;
  /// The software drivers' folder, which a build may leave out, and their files.
  std::filesystem::path simulators;
  std::filesystem::path cuda_simulator;
  std::filesystem::path hsa_simulator;

  static Installation find();
};

} // namespace gangway::cli
