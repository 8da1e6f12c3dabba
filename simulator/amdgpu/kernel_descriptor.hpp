#pragma once

#include <array>
#include <cstdint>

namespace gangway::simulator::amdgpu {

constexpr std::uint32_t bit_field(std::uint64_t word, unsigned first, unsigned count) {
  return static_cast<std::uint32_t>(word >> first & ((std::uint64_t{1} << count) - 1));
}

/// The 64 bytes at a kernel's `.kd` symbol, as LLVM's AMDGPUUsage lays them out for gfx9.
struct KernelDescriptor {
  /// The values that a kernel can ask for in its first scalar registers, in their order.
  enum class Preset {
    scratch_buffer,
    packet,
    queue,
    arguments,
    dispatch_id,
    flat_scratch,
    private_bytes,
  };

  std::uint32_t group_bytes;
  std::uint32_t private_bytes;
  std::uint32_t argument_bytes;
  std::uint32_t reserved;
  std::uint64_t entry_offset;
  std::array<std::uint32_t, 5> reserved_too;
  std::uint32_t resources3;
  std::uint32_t resources1;
  std::uint32_t resources2;
  std::uint16_t properties;
  std::uint16_t argument_preload;
  std::uint32_t reserved_last;

  unsigned vector_granules() const { return bit_field(resources1, 0, 6) + 1; }
  /// The field counts eights, but the hardware hands out sixteens.
  unsigned scalar_registers() const { return (bit_field(resources1, 7, 3) + 1) * 16; }
  /// Where the accumulation registers start among a gfx90a wave's vector registers.
  unsigned accumulation_offset() const { return (bit_field(resources3, 0, 6) + 1) * 4; }
  /// The first value of the MODE register: rounding, denormals, DX10_CLAMP and IEEE.
  std::uint32_t mode() const {
    return bit_field(resources1, 12, 8) | bit_field(resources1, 21, 1) << 8 |
           bit_field(resources1, 23, 1) << 9;
  }

  bool wants(Preset preset) const {
    return bit_field(properties, static_cast<unsigned>(preset), 1) != 0;
  }
  unsigned preset_registers() const { return bit_field(resources2, 1, 5); }
  bool wants_scratch() const { return bit_field(resources2, 0, 1) != 0; }
  bool wants_group_id(unsigned dimension) const {
    return bit_field(resources2, 7 + dimension, 1) != 0;
  }
  bool wants_group_info() const { return bit_field(resources2, 10, 1) != 0; }
  unsigned item_id_dimensions() const { return bit_field(resources2, 11, 2) + 1; }
  bool uses_dynamic_stack() const { return bit_field(properties, 11, 1) != 0; }
};
static_assert(sizeof(KernelDescriptor) == 64);

} // namespace gangway::simulator::amdgpu
