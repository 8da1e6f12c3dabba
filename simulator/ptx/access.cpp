#include "simulator/ptx/access.hpp"

#include <fmt/format.h>

namespace gangway::simulator::ptx {
namespace {

[[noreturn]] void refuse(Warp &warp, const Instruction *at, unsigned lane, const Access &access,
                         KernelFault::Kind kind, std::string_view reason) {
  warp.fail(at, lane, kind,
            fmt::format("{} of {} byte{} at {:#x}, {}",
                        access.site >= MemoryView::load_sites ? "write" : "read", access.bytes,
                        access.bytes == 1 ? "" : "s", access.address, reason));
}

} // namespace

std::uint32_t next_site(bool writes) {
  static std::atomic<std::uint32_t> counts[2];
  return counts[writes ? 1 : 0]++ % MemoryView::load_sites + (writes ? MemoryView::load_sites : 0);
}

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
    std::vector<std::byte> &shared = warp.surroundings().shared;
    if (offset + access.bytes > shared.size())
      refuse(warp, at, lane, access, Kind::illegal_address,
             fmt::format("beyond the block's {} bytes of shared memory", shared.size()));
    bytes = &shared[offset];
  } else if (space == Space::local) {
    bytes = warp.local(at, lane, offset, access.bytes);
    if (bytes == nullptr)
      refuse(warp, at, lane, access, Kind::illegal_address, "beyond the thread's local memory");
  } else {
    bytes = warp.memory().locate(access.site, access.address, access.bytes);
    if (bytes == nullptr && local_window - access.address <= window_bytes / 2)
      refuse(warp, at, lane, access, Kind::illegal_address,
             "below the thread's local memory: a function that is called in a simd loop may need "
             "a larger -foffload-options=nvptx-none=-msoft-stack-reserve-local=BYTES");
    if (bytes == nullptr)
      refuse(warp, at, lane, access, Kind::illegal_address,
             warp.memory().explain(access.site, access.address));
  }
  if ((access.address & (access.alignment_mask | (access.bytes - 1))) != 0)
    refuse(warp, at, lane, access, Kind::misaligned_address, "which is misaligned");
  return bytes;
}

} // namespace gangway::simulator::ptx
