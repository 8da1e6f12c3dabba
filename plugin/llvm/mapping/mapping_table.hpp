#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/llvm/mapping/claims.hpp"
#include "plugin/llvm/mapping/shared_ranges.hpp"
#include "plugin/os/recycling.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace gangway::llvm {

using HostAddress = std::uintptr_t;

struct Block;

/// Names one mapping, and no later one at the same address. The default names none.
struct MappingId {
  HostAddress begin = 0;
  std::uint64_t serial = 0;
};

/// A pointer or descriptor that has another value on the device than on the host.
struct Attachment {
  /// What the device's copy holds in its place.
  recycling::String content;
  MappingId pointee;
  /// The host's pointer at the time.
  HostAddress host_value = 0;
  /// The pointee's memory on the device is the program's, and outlasts its mapping.
  bool is_associated = false;
};

/// A range of the host's memory that is present on a device.
struct Mapping {
  static constexpr std::uint64_t infinite = ~std::uint64_t{0};
  /// While a mapping arrives or leaves, only the construct that moves it may use it.
  enum class State : std::uint8_t { present, arriving, leaving };

  /// The start of the object of which this is a part.
  HostAddress base = 0;
  HostAddress begin = 0;
  std::size_t size = 0;
  /// Null until the memory of an arriving mapping has been allocated.
  DevicePointer device = DevicePointer::null;
  std::uint64_t dynamic_count = 0;
  std::uint64_t hold_count = 0;
  /// The item's name in the compiler's form. A copy, since a mapping can outlive its library.
  recycling::String name;
  /// Null for memory that is an image's or the program's.
  Block *block = nullptr;
  /// The bytes behind it in its block that belong to no item.
  std::uint16_t padding = 0;
  bool is_global = false;
  State state = State::present;
  /// The program has passed an address on the device for one on the host, so nothing can be copied.
  bool is_at_device_address = false;
  /// Tells this mapping from earlier ones at its address. The table sets it.
  std::uint64_t serial = 0;
  recycling::Map<HostAddress, Attachment> attachments;

  MappingId id() const { return {begin, serial}; }
  bool is_new() const { return state == State::arriving; }
  bool is_unused() const { return dynamic_count == 0 && hold_count == 0; }
  HostAddress end() const { return begin + size; }
  DevicePointer translate(HostAddress address) const { return device + (address - begin); }
  bool holds(HostAddress address, std::size_t bytes) const {
    return address - begin < size && bytes <= size - (address - begin);
  }
};

/// One device's mappings, which are disjoint. A look-up is logarithmic in their number.
///
/// Thread-safe. A construct works on it through a `Transaction`, and does not hold the lock while
/// it allocates or copies.
class MappingTable {
public:
  /// The mappings, for as long as the lock is held.
  class Access {
  public:
    explicit Access(MappingTable &table) : lock_(table.mutex_), table_(table) {}

    /// The mapping that holds `begin`, or else the first that the range runs into. It waits, with
    /// the lock released, while that one is arriving or leaving.
    Mapping *find(HostAddress begin, std::size_t size);
    /// The range must be free.
    Mapping &insert(Mapping &&mapping);
    /// Waits, with the lock released, for the copies in the mapping.
    void erase(const Mapping &mapping);
    const recycling::Map<HostAddress, Mapping> &all() const { return table_.mappings_; }
    /// Whether the range lies in the device's copy of an image's variable.
    bool is_in_global(DevicePointer address, std::size_t bytes) const;
    SharedRanges &shared_ranges() { return table_.shared_ranges_; }

  private:
    friend class Transaction;

    std::unique_lock<std::mutex> lock_;
    MappingTable &table_;
  };

  /// Maps an image's variable for good. Of several images that define it, the first one counts.
  void add_global(void *host, std::size_t bytes, DevicePointer device, const char *name);
  void remove_global(void *host);
  /// Does not wait for the lock: a table that is in use counts as not empty.
  bool is_surely_empty();

  /// The size of the blocks that the items of data constructs share.
  std::atomic<std::size_t> bytes_in_shared_blocks{0};

private:
  friend class Transaction;

  std::mutex mutex_;
  /// Tells that a mapping has arrived or left, or that claims have ended.
  std::condition_variable changed_;
  /// How many threads have released the lock in the middle of a change.
  int unfinished_ = 0;
  /// What the unfinished transactions copy in mappings that were present, by their order.
  recycling::Map<std::uint64_t, Claims> claims_;
  std::uint64_t last_ticket_ = 0;
  std::uint64_t erasures_ = 0;
  recycling::Map<HostAddress, Mapping> mappings_;
  std::uint64_t last_serial_ = 0;
  /// The sizes of the images' variables, by their addresses on the device.
  recycling::Map<DevicePointer, std::size_t> globals_;
  SharedRanges shared_ranges_;
};

} // namespace gangway::llvm
