#pragma once

#include <algorithm>
#include <cstdint>

namespace gangway::formats {

/// How much may be read through the offsets in a binary file. Any number of its entries can point
/// at the same bytes, so without a bound a small file could take any time and memory. Linkers share
/// little more than the ends of names. A budget is a plain value, for one thread.
class ReadBudget {
public:
  static constexpr std::uint64_t for_file(std::uint64_t bytes) { return 16 * bytes + (1 << 20); }
  /// The clause for a file that goes beyond it.
  static constexpr const char *exceeded =
      "its tables and names refer to more than 16 times its size plus 1 MiB";

  explicit ReadBudget(std::uint64_t file_bytes) : file_bytes_(file_bytes) {}

  /// Raises the size of a file whose extent shows only as it is read.
  void reach(std::uint64_t file_bytes) { file_bytes_ = std::max(file_bytes_, file_bytes); }

  /// Charges some bytes, and returns false once too many have been taken.
  [[nodiscard]] bool take(std::uint64_t bytes) {
    taken_ += std::min(bytes, ~taken_);
    return !is_exceeded();
  }
  bool is_exceeded() const { return taken_ > for_file(file_bytes_); }

private:
  std::uint64_t file_bytes_;
  std::uint64_t taken_ = 0;
};

} // namespace gangway::formats
