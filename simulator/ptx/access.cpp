#include "simulator/ptx/access.hpp"

#include <fmt/format.h>

namespace gangway::simulator::ptx {
namespace {

[[noreturn]] void refuse(Warp &warp, const Instruction *at, unsigned lane, const Access &access,
                         KernelFault::Kind kind, std::string_view reason) {
  const MemoryAccess made{access.address, access.bytes, access.site >= MemoryView::load_sites};
  warp.fail(at, lane, kind, fmt::format("{}, {}", made.text(), reason), access.address);
}

} // namespace

std::byte *locate(Warp &warp, const Instruction *at, unsigned lane, Access access) {
  using Kind = KernelFault::Kind;
  Space space = access.space;
  std::uint64_t offset = static_cast<std::uint32_t>(access.address);
  if (space == Space::generic)
    for (const Space windowed : {Space::shared, Space::local})
      if (access.address - window_of(windowed) < window_bytes) {
        space = windowed;
        offset = access.address - window_of(windowed);
      }

  std::byte *bytes = nullptr;
  if (space == Space::shared) {
    std::vector<std::byte> &shared = warp.team().shared;
    if (offset + access.bytes > shared.size())
      refuse(warp, at, lane, access, Kind::illegal_address,
             fmt::format("beyond the block's {} bytes of shared memory", shared.size()));
    bytes = &shared[offset];
  } else if (space == Space::local) {
    bytes = warp.local(at, lane, offset, access.bytes);
    if (bytes == nullptr)
      refuse(warp, at, lane, access, Kind::illegal_address, "beyond the thread's local memory");
  } else {
    bytes = warp.memory().locate(access.site, access.address, access.bytes,
                                 [&] { return warp.access_site(at, lane); });
    if (bytes == nullptr && local_window - access.address <= window_bytes / 2)
      refuse(warp, at, lane, access, Kind::illegal_address,
             "below the thread's local memory: a function that is called in a simd loop may need "
             "a larger -foffload-options=nvptx-none=-msoft-stack-reserve-local=BYTES");
    if (bytes == nullptr)
      bytes = warp.memory().recover(access.site, access.address, access.bytes,
                                    warp.access_site(at, lane));
    if (bytes == nullptr)
      refuse(warp, at, lane, access, Kind::illegal_address,
             warp.memory().explain(access.site, access.address));
  }
  if ((access.address & (access.alignment_mask | (access.bytes - 1))) != 0)
    refuse(warp, at, lane, access, Kind::misaligned_address, "which is misaligned");
  return bytes;
}

bool locate_together(const Warp &warp, const Instruction *at, std::byte *first,
                     LaneValues &places) {
  using Word = std::uint64_t;
  const Registers &registers = warp.registers;
  const Modifiers &modifiers = at->modifiers;
  const Word active = registers.active();
  const unsigned leader = first_lane(registers.active());
  const Word address = registers.read(at->sources[0], leader);
  if (is_local(modifiers.space, address)) {
    for (unsigned lane = 0; lane < warp_size; ++lane)
      places[lane] = reinterpret_cast<Word>(first) + (Word{lane} - leader) * Warp::local_piece;
    return registers.varying(at->sources[0]) == 0;
  }

  MemoryView::Window window = warp.memory().window(at->site);
  std::vector<std::byte> &shared = warp.team().shared;
  if (modifiers.space == Space::shared)
    window = {0, shared.size(), shared.data()};
  else if (modifiers.space == Space::generic && address - shared_window < window_bytes)
    window = {shared_window, shared.size(), shared.data()};
  if (window.size < modifiers.type.bytes)
    return false;
  const Word last = window.size - modifiers.type.bytes;
  const Word alignment_mask = modifiers.alignment_mask | (modifiers.type.bytes - 1);
  registers.read(at->sources[0], places);
  return on_vector_unit([=, &places] {
    Word outside = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const Word offset = places[lane] - window.start;
      // The top bit of one or the other is set unless the offset lies from 0 to `last`.
      const Word wrong = (offset | (last - offset)) >> 63 | (places[lane] & alignment_mask);
      outside |= wrong & mask_of_lane(active, lane);
      places[lane] = reinterpret_cast<Word>(window.backing) + offset;
    }
    return outside == 0;
  });
}

} // namespace gangway::simulator::ptx
