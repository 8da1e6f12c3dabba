#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gangway::simulator::amdgpu {

/// A code object's table of source lines, read by elfutils' libdw if that is installed. Immutable.
class SourceLines {
public:
  SourceLines() = default;
  /// `base` is where the file's address 0 is loaded.
  SourceLines(std::span<const std::byte> file, std::uint64_t base);

  /// An address's place, such as `solver.c:12`, or empty. Each call reads the table anew.
  std::string at(std::uint64_t address) const;

private:
  /// A copy of the code object; empty if that has no table.
  std::vector<char> file_;
  std::uint64_t base_ = 0;
};

} // namespace gangway::simulator::amdgpu
