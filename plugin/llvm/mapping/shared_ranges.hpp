#pragma once

#include "plugin/os/recycling.hpp"

#include <cstdint>

namespace gangway::llvm {

/// The ranges that data constructs have mapped under `unified_shared_memory`, where the device uses
/// the host's own memory and a range has no `Mapping`. Such ranges may overlap freely; those that
/// do are joined, and stay until each has been left. Not thread-safe.
class SharedRanges {
public:
  void enter(std::uintptr_t begin, std::size_t size);
  /// Undoes one `enter` of each range that these bytes touch, or with `for_all`, every one.
  void leave(std::uintptr_t begin, std::size_t size, bool for_all);
  bool overlaps(std::uintptr_t begin, std::size_t size);

private:
  struct Range {
    std::uintptr_t begin;
    std::uint64_t count;
  };
  /// The ranges, by their ends.
  using Ranges = recycling::Map<std::uintptr_t, Range>;

  Ranges::iterator first_overlap(std::uintptr_t begin, std::size_t size);

  Ranges ranges_;
};

} // namespace gangway::llvm
