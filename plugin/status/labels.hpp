/// What a plugin may tell a driver that checks memory accesses, which can't know otherwise what a
/// block is for. The functions are private, and only the software drivers export them. Thread-safe.
#pragma once

#include <cstdint>

namespace gangway {

/// Equal stacks that lie end to end. No thread may touch the guard in each.
struct StackLayout {
  std::uint64_t start;
  std::uint64_t count;
  std::uint64_t stride;
  std::uint64_t guard_offset;
  std::uint64_t guard_bytes;
};

extern "C" {
/// The program's data. It replaces any label that it overlaps. The last two may be 0 and empty.
[[gnu::visibility("default")]] void gangway_private_label_data(std::uint64_t start,
                                                               std::uint64_t bytes,
                                                               std::uint64_t host_address,
                                                               const char *name) noexcept;
[[gnu::visibility("default")]] void
gangway_private_label_stacks(const StackLayout *layout) noexcept;
}

} // namespace gangway
