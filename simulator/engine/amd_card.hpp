/// The AMD GPUs that the software HSA driver can present.
#pragma once

#include "formats/values.hpp"

#include <optional>

namespace gangway::simulator {

struct AmdProcessor {
  std::string_view name;
  /// The family whose generic code it also runs, or nothing.
  std::string_view generic;
  bool has_xnack;
  bool has_sram_ecc;
  std::uint32_t wave_size;
};

/// Null for a generic or unknown name.
const AmdProcessor *find_amd_processor(std::string_view name);

struct AmdCard {
  /// Reads a target such as `gfx90a` or `gfx90a:xnack+:sramecc-`.
  static formats::Parsed<AmdCard> parse(std::string_view target);

  const AmdProcessor *processor = find_amd_processor("gfx90a");
  /// Set only where the target names the feature.
  std::optional<bool> xnack;
  std::optional<bool> sram_ecc;
};

} // namespace gangway::simulator
