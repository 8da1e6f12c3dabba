#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace gangway::simulator {

/// For the backing of a range. A large array gets fresh pages, so that it costs the host nothing
/// until it is written.
inline void zero_fill(std::byte *bytes, std::uint64_t count) {
  constexpr std::uint64_t large = std::uint64_t{4} << 20;
  if (count >= large) {
    const auto host_page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    const std::uint64_t before = -reinterpret_cast<std::uint64_t>(bytes) % host_page;
    const std::uint64_t pages = (count - before) / host_page * host_page;
    if (mmap(bytes + before, pages, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED) {
      std::memset(bytes, 0, before);
      bytes += before + pages;
      count -= before + pages;
    }
  }
  std::memset(bytes, 0, count);
}

} // namespace gangway::simulator
