#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <list>
#include <mutex>
#include <span>
#include <vector>

namespace gangway {

/// Lets copies from and to a thread's stack be made long after their call. GCC queues copies of
/// temporaries, whose frame may be gone by then. So such a copy takes a snapshot of the host's
/// bytes at its call: an upload sends that, and a download writes to the host only if it brings
/// other bytes. A download that does write also corrects the snapshots of later copies, which keeps
/// the queues' order. Thread-safe.
class StackSnapshots {
  struct Copy {
    std::uintptr_t start;
    std::size_t size;
    /// Empty for a direct copy, which uses the host's memory itself.
    std::vector<std::byte> snapshot;

    bool overlaps(const Copy &other) const {
      return start < other.start + other.size && other.start < start + size;
    }
  };

public:
  /// A copy that is not finished yet.
  using Handle = std::list<Copy>::iterator;

  /// Notes a copy, with a snapshot if that is wanted and no direct copy in flight uses the range.
  Handle add(const void *host, std::size_t size, bool wants_snapshot) {
    Copy copy{reinterpret_cast<std::uintptr_t>(host), size, {}};
    const auto is_direct_there = [&](const Copy &other) {
      return other.snapshot.empty() && other.overlaps(copy);
    };
    const std::scoped_lock lock(mutex_);
    if (wants_snapshot && std::ranges::none_of(copies_, is_direct_there)) {
      const auto *const first = static_cast<const std::byte *>(host);
      copy.snapshot.assign(first, first + size);
    }
    return copies_.insert(copies_.end(), std::move(copy));
  }

  /// Empty for a direct copy.
  std::vector<std::byte> snapshot(Handle copy) {
    const std::scoped_lock lock(mutex_);
    return copy->snapshot;
  }

  /// Takes what a download with a snapshot has brought.
  void deliver(Handle copy, std::span<const std::byte> bytes) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::equal(bytes, copy->snapshot))
      return;
    std::memcpy(reinterpret_cast<void *>(copy->start), bytes.data(), bytes.size());
    for (auto later = std::next(copy); later != copies_.end(); ++later)
      if (!later->snapshot.empty() && later->overlaps(*copy)) {
        const std::uintptr_t start = std::max(copy->start, later->start);
        const std::uintptr_t end = std::min(copy->start + copy->size, later->start + later->size);
        std::memcpy(&later->snapshot[start - later->start], &bytes[start - copy->start],
                    end - start);
      }
  }

  void remove(Handle copy) {
    const std::scoped_lock lock(mutex_);
    copies_.erase(copy);
  }

private:
  std::mutex mutex_;
  /// In the order of their calls.
  std::list<Copy> copies_;
};

} // namespace gangway
