#pragma once

#include "formats/values.hpp"

#include <chrono>

namespace gangway::simulator {

/// What GANGWAY_SIM_LINK says of the link between each device and the host. A plain value.
struct LinkModel {
  /// Reads `pinned=RATE,pageable=RATE,latency=TIME`, of which any part may be left out.
  static formats::Parsed<LinkModel> parse(std::string_view text);

  /// How long the bytes occupy the link, without the latency.
  std::chrono::nanoseconds time_for(std::uint64_t bytes, bool pageable) const;

  /// Bytes a second, or 0 for no limit.
  double pinned_rate = 0;
  double pageable_rate = 0;
  std::chrono::nanoseconds latency{};
};

} // namespace gangway::simulator
