#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gangway::simulator::amdgpu {

/// A code object's table of source lines, read by elfutils' libdw if the machine has it. Immutable.
class SourceLines {
public:
  SourceLines() = default;
  /// `base` is where the file's address 0 is loaded.
  SourceLines(std::span<const std::byte> file, std::uint64_t base);

  /// Such as `solver.c:12`, or empty. It reads the table anew.
  std::string at(std::uint64_t address) const;

private:
  /// Empty if it has no table.
  std::vector<char> file_;
  std::uint64_t base_ = 0;
};

} // namespace gangway::simulator::amdgpu
