#pragma once

#include "text/values.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gangway::simulator {

/// The GANGWAY_SIM_* variables. An empty variable counts as unset.
struct Settings {
  int devices = 1;
  /// Compute capabilities, such as 80. Device n has entry n, or else the last one.
  std::vector<int> cuda_architectures{80};
  /// Likewise: true for a device whose compute mode is "prohibited".
  std::vector<bool> prohibited{false};
  std::uint64_t memory = std::uint64_t{4} << 30;
  bool shared_memory = false;
  std::string faults;
  /// Without a seed, queued work starts as late as it may.
  std::optional<std::uint64_t> schedule_seed;
  std::chrono::seconds stuck_after{10};
  std::string call_counts_path;

  /// A failure names the variable and says what it takes.
  static text::Parsed<Settings> from_environment();
};

} // namespace gangway::simulator
