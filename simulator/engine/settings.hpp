#pragma once

#include "formats/values.hpp"
#include "simulator/engine/link_model.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gangway::simulator {

/// An AMD GPU that the software HSA driver can present. The records are constants.
struct AmdProcessor {
  std::string_view name;
  /// The family whose generic code it also runs, or nothing.
  std::string_view generic;
  bool has_xnack;
  bool has_sram_ecc;
  std::uint32_t wave_size;
  bool generic_has_sram_ecc = false;
};

/// Null for a generic or unknown name.
const AmdProcessor *find_amd_processor(std::string_view name);

struct AmdCard {
  /// Reads a target such as `gfx90a` or `gfx90a:xnack+:sramecc-`.
  static formats::Parsed<AmdCard> parse(std::string_view target);

  const AmdProcessor *processor = find_amd_processor("gfx90a");
  /// A feature has a value only where the target names it.
  std::optional<bool> xnack;
  std::optional<bool> sram_ecc;
};

/// What GANGWAY_SIM_ARCH says of each vendor's devices. Device n has entry n, or else the last one.
struct Architectures {
  std::vector<int> cuda{80}; ///< compute capabilities
  std::vector<AmdCard> amd{AmdCard{}};
};

/// The GANGWAY_SIM_* variables. An empty variable counts as unset. A driver reads them once.
struct Settings {
  int devices = 1;
  Architectures architectures;
  /// For each CUDA device, or else the last: whether its compute mode is "prohibited".
  std::vector<bool> prohibited{false};
  std::uint64_t memory = std::uint64_t{4} << 30;
  bool shared_memory = false;
  /// The AMD GPUs say that they are APUs.
  bool apu = false;
  /// A device can be given access to another's memory.
  bool peer_access = true;
  bool check = false;
  std::string faults;
  /// Without a seed, queued work starts as late as it may.
  std::optional<std::uint64_t> schedule_seed;
  /// The most host threads that run one kernel.
  unsigned threads = 1;
  std::chrono::seconds stuck_after{10};
  /// If set, kernels are skipped, and each takes this long.
  std::optional<std::chrono::nanoseconds> kernel_time;
  /// If set, copies over a link take at least the time that it gives.
  std::optional<LinkModel> link;
  std::string call_counts_path;

  /// A failure names the variable and says what it takes.
  static formats::Parsed<Settings> from_environment();
};

} // namespace gangway::simulator
