/// The variables that GCC's own plugins read. Reading fails if any of them makes no sense.
/// Thread-safe.
#pragma once

#include "plugin/hal/backend.hpp"

namespace gangway::gcc {

struct NvptxTuning {
  LoadOptions load;
  std::uint32_t low_latency_bytes = 8 << 10;

  static Result<NvptxTuning> read();
};

struct GcnTuning {
  std::optional<std::uint64_t> heap_bytes;
  std::uint32_t arena_bytes = 64 << 10; ///< for each team
  std::uint32_t stack_bytes = 32 << 10; ///< for each thread
  std::optional<std::uint32_t> low_latency_bytes;

  static Result<GcnTuning> read();
};

} // namespace gangway::gcc
