/// The AMD processors whose code the interpreter runs, and how they differ. The records are
/// constants.
#pragma once

#include <string_view>

namespace gangway::simulator::amdgpu {

struct Target {
  /// Where the accumulation registers (AGPRs) are.
  enum class Accumulators { none, own_file, after_vectors };

  std::string_view name;
  Accumulators accumulators = Accumulators::none;
  /// A work-item's three IDs start in one register, ten bits each.
  bool packs_item_ids = false;
};

inline constexpr Target targets[] = {{"gfx900"},
                                     {"gfx906"},
                                     {"gfx908", Target::Accumulators::own_file},
                                     {"gfx90a", Target::Accumulators::after_vectors, true},
                                     {"gfx9-generic"}};

} // namespace gangway::simulator::amdgpu
