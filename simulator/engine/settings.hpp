#pragma once

#include "simulator/engine/amd_card.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gangway::simulator {

/// What GANGWAY_SIM_ARCH says of each vendor's devices. Device n has entry n, or else the last one.
struct Architectures {
  std::vector<int> cuda{80}; ///< compute capabilities
  std::vector<AmdCard> amd{AmdCard{}};
};

/// The GANGWAY_SIM_* variables. An empty variable counts as unset.
struct Settings {
  int devices = 1;
  Architectures architectures;
  /// Listed likewise: true for a CUDA device whose compute mode is "prohibited".
  std::vector<bool> prohibited{false};
  std::uint64_t memory = std::uint64_t{4} << 30;
  bool shared_memory = false;
  bool check = false;
  std::string faults;
  /// Without a seed, queued work starts as late as it may.
  std::optional<std::uint64_t> schedule_seed;
  /// The most host threads that run one kernel.
  unsigned threads = 1;
  std::chrono::seconds stuck_after{10};
  /// If set, kernels are skipped, and each takes this long.
  std::optional<std::chrono::nanoseconds> kernel_time;
  std::string call_counts_path;

  /// A failure names the variable and says what it takes.
  static formats::Parsed<Settings> from_environment();
};

} // namespace gangway::simulator
