#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace gangway::simulator {

/// What new memory holds. As a number of any type it is huge, and as a pointer it is invalid.
inline constexpr unsigned char junk_byte = 0xf7;
inline constexpr std::uint64_t junk_word = 0x0101010101010101U * junk_byte;

enum class MemoryKind {
  device,
  global,   ///< a module's variable
  constant, ///< a module's variable that kernels can't write
  heap,     ///< from `malloc` in a kernel
  pinned,
  managed,
  registered, ///< the program's own memory, pinned in place
  aliased,    ///< the program's own memory, pinned at an address that only devices can use
};

struct Range {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  /// Added to an address in the range, this gives the host address of its bytes.
  std::uint64_t to_backing = 0;
  MemoryKind kind = MemoryKind::device;
  const void *owner = nullptr;

  bool on_host() const { return kind >= MemoryKind::pinned; }
  bool holds(std::uint64_t address, std::uint64_t bytes) const {
    return address - start < size && bytes <= size - (address - start);
  }
  std::byte *backing(std::uint64_t address) const {
    return reinterpret_cast<std::byte *>(address + to_backing);
  }
};

/// All memory that software devices can reach. Device addresses lie in pages that the host can't
/// touch, with the bytes elsewhere. Allocations have gaps between them, and a freed address waits a
/// while before it is used again, so that overruns and stale pointers fault. A release never
/// unmaps backing: a kernel that races with a release can't crash the host. Owned by the driver.
/// Thread-safe.
class AddressSpace {
public:
  /// Filled with junk, and aligned to 256 bytes and no more. Empty if the host has no room.
  std::optional<Range> allocate(MemoryKind kind, const void *owner, std::uint64_t size);
  /// False if the memory overlaps a known range.
  bool register_host_memory(const void *owner, std::uint64_t start, std::uint64_t size);
  /// The new address has the old one's place within its page. Empty if the host has no room.
  std::optional<Range> alias_host_memory(const void *owner, std::uint64_t start,
                                         std::uint64_t size);
  void release(std::uint64_t start);
  /// Releases a destroyed context's memory. The host then faults on a pinned block of a page or
  /// more.
  void release_all(const void *owner);
  /// Call before any other function. Addresses then stay in quarantine far longer. The watcher must
  /// not call back.
  void watch_releases(std::function<void(const Range &)> watcher) { watcher_ = std::move(watcher); }

  std::optional<Range> find(std::uint64_t address) const;
  /// True of device addresses, live or not.
  bool is_device_address(std::uint64_t address) const;
  /// Where an address lies, as a clause for a fault report.
  std::string describe(std::uint64_t address) const;
  /// Changes with every release, so that look-ups can be cached.
  std::uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

private:
  struct Cell {
    std::uint64_t start;
    std::uint64_t to_backing;
  };
  struct SizeClass {
    std::vector<Cell> unused;
    std::deque<Cell> quarantine;
  };

  std::optional<Cell> take_cell(bool on_host, std::uint64_t capacity);
  bool fill_with_junk(std::byte *cell, std::uint64_t bytes, std::uint64_t capacity);
  void release_locked(const Range &range);

  std::function<void(const Range &)> watcher_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Range> live_;
  std::map<std::uint64_t, std::uint64_t> device_pages_; ///< start to size
  std::map<std::uint64_t, Cell> alias_cells_;
  std::map<std::pair<bool, std::uint64_t>, SizeClass> size_classes_;
  std::array<int, 2> junk_files_{-1, -1}; ///< for small and for large tiles
  std::atomic<std::uint64_t> generation_{0};
};

/// Zeroes part of a range's backing. A large array gets fresh pages, which cost nothing until
/// written.
void zero_fill(std::byte *bytes, std::uint64_t count);

/// One of the process's own mappings.
struct HostMapping {
  std::uint64_t start;
  std::uint64_t size;
  bool writable;
};

/// The readable mapping that holds an address, as the kernel lists it now.
std::optional<HostMapping> find_host_mapping(std::uint64_t address);
/// Whether such mappings hold every byte.
bool is_host_memory(std::uint64_t start, std::uint64_t bytes, bool writable);

} // namespace gangway::simulator
