#pragma once

#include <cstddef>
#include <cstdint>

namespace gangway {

/// Counts the writes that a device has been given: ticket n is the nth.
using Ticket = std::uint64_t;

/// Pinned host memory for small uploads. It is handed out from the start again once the last copy
/// that reads it has finished. Owned by one Device; not thread-safe.
class Staging {
public:
  static constexpr std::size_t capacity = 1 << 20;
  /// Above this, the wait that staging saves is little beside the copy itself.
  static constexpr std::size_t largest_upload = 256 << 10;

  Staging() = default;
  explicit Staging(std::byte *memory) : memory_(memory) {}

  /// Room for an upload that will have the ticket `reader`, or null if there is none.
  std::byte *take(std::size_t bytes, Ticket reader, Ticket finished) {
    if (finished >= last_reader_)
      used_ = 0;
    if (memory_ == nullptr || bytes > capacity - used_)
      return nullptr;
    std::byte *room = memory_ + used_;
    used_ += (bytes + 63) / 64 * 64;
    last_reader_ = reader;
    return room;
  }

private:
  std::byte *memory_ = nullptr;
  std::size_t used_ = 0;
  Ticket last_reader_ = 0;
};

} // namespace gangway
