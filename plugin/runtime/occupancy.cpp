#include "plugin/runtime/occupancy.hpp"

namespace gangway {

Result<int> Occupancy::resident_blocks(DeviceContext &device, const Kernel &kernel,
                                       std::uint32_t warps, std::uint32_t shared_bytes) const {
  constexpr std::uint32_t warp_size = 32;
  std::atomic<std::uint8_t> &known = known_.at(warps);
  if (const int answer = known.load(std::memory_order_relaxed); answer != 0)
    return answer - 1;
  const auto ask = [&] {
    return device.backend().resident_blocks(kernel.info.handle, warps * warp_size, shared_bytes);
  };
  const int blocks = std::clamp(
      GANGWAY_TRY(unless_ignored(device.attached({.step = Step::launch, .optional = true}, ask))),
      0, UINT8_MAX - 1);
  known.store(static_cast<std::uint8_t>(blocks + 1), std::memory_order_relaxed);
  return blocks;
}

int resident_work_groups(const image::AmdTarget &gpu, const WorkGroup &group) {
  const auto is = [&](auto... starts) { return (gpu.processor.starts_with(starts) || ...); };
  const bool is_rdna = is("gfx1");
  const bool has_eight_slots = is("gfx90a", "gfx94", "gfx95", "gfx9-4");
  int waves = has_eight_slots || (is_rdna && !is("gfx101", "gfx10-1")) ? 32 : 40;
  // A wave of 32 lanes takes half the room for each register.
  waves = std::min(waves,
                   gpu.waves_in_work_group(group.wave_size == 32 ? (group.vector_registers + 1) / 2
                                                                 : group.vector_registers));
  // Before RDNA, the waves of each of the four SIMD units share 800 scalar registers.
  if (!is_rdna)
    waves = std::min(waves, 4 * (800 / std::max(group.scalar_registers, 1)));
  int groups = waves / group.waves;
  // A work-group of several waves takes one of the unit's barriers.
  if (group.waves > 1)
    groups = std::min(groups, 16);
  if (group.lds_bytes != 0) {
    const auto [lds_bytes, granule] =
        is("gfx95") ? std::pair(160U << 10, 1280U) : std::pair(64U << 10, 512U);
    const std::uint32_t granules = (group.lds_bytes - 1) / granule + 1;
    groups = std::min(groups, static_cast<int>(lds_bytes / granule / granules));
  }
  return groups;
}

std::int64_t teams_in_whole_waves(const LongLoop &loop) {
  const std::int64_t stock = loop.stock_teams;
  const std::int64_t wave = loop.wave;
  if (wave <= 0)
    return stock;
  // Rounding up keeps the pieces of an uneven loop as small as the stock runtime's.
  std::int64_t waves = loop.must_not_grow ? stock / wave : (stock + wave - 1) / wave;
  if (const std::int64_t records = loop.reduction_records; records != 0) {
    // To fit the buffer would leave part of the GPU idle, so no more teams wait than must.
    if (wave > records)
      return std::min(wave, stock);
    waves = std::min(waves, std::max<std::int64_t>(std::min(stock, records) / wave, 1));
  }
  return waves != 0 ? waves * wave : stock;
}

} // namespace gangway
