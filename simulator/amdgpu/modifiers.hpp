#pragma once

#include "simulator/amdgpu/instruction.hpp"

#include <optional>

namespace gangway::simulator::amdgpu {

/// A byte or a half of a register, as SDWA selects it.
struct Field {
  unsigned first = 0;
  unsigned bits = 32;
};

struct SourceModifiers {
  Field field;
  bool sign_extends = false;
  bool absolute = false;
  bool negates = false;
};

/// DPP: the first source comes from another lane.
struct LaneShift {
  static constexpr std::uint8_t nowhere = wave_size;

  std::array<std::uint8_t, wave_size> source_lane{};
  LaneMask enabled = all_lanes;
  /// A lane whose source is missing or inactive reads zero; otherwise it is disabled.
  bool reads_zero = false;
};

/// What one half of a packed instruction reads. Each has a bit per source.
struct PackedHalf {
  unsigned reads_high = 0;
  unsigned negates = 0;
};

/// What a vector instruction does to its sources before its operation, and to the result after.
struct Modifiers {
  enum class Rest { zeros, sign, kept };

  std::array<SourceModifiers, 4> sources;
  std::optional<LaneShift> shift;
  std::array<PackedHalf, 2> halves;
  int scale_exponent = 0;
  bool clamps = false;
  Field result_field;
  Rest rest_of_result = Rest::zeros;
};

} // namespace gangway::simulator::amdgpu
