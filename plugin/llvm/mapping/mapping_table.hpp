#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/llvm/mapping/shared_ranges.hpp"
#include "plugin/os/recycling.hpp"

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

  /// The start of the object of which this is a part.
  HostAddress base = 0;
  HostAddress begin = 0;
  std::size_t size = 0;
  DevicePointer device = DevicePointer::null;
  std::uint64_t dynamic_count = 0;
  std::uint64_t hold_count = 0;
  /// The item's name in the compiler's form. A copy, since a mapping can outlive its library.
  recycling::String name;
  /// Null for memory that is an image's or the program's.
  Block *block = nullptr;
  bool is_global = false;
  /// The construct that holds the table's lock has made it.
  bool is_new = false;
  /// The program has passed an address on the device for one on the host, so nothing can be copied.
  bool is_at_device_address = false;
  /// Tells this mapping from earlier ones at its address. The table sets it.
  std::uint64_t serial = 0;
  recycling::Map<HostAddress, Attachment> attachments;

  MappingId id() const { return {begin, serial}; }
  bool is_unused() const { return dynamic_count == 0 && hold_count == 0; }
  HostAddress end() const { return begin + size; }
  DevicePointer translate(HostAddress address) const { return device + (address - begin); }
  bool holds(HostAddress address, std::size_t bytes) const {
    return address - begin < size && bytes <= size - (address - begin);
  }
};

/// One device's mappings, which are disjoint. A look-up is logarithmic in their number.
///
/// Thread-safe. A construct holds the lock from its first look-up to its last copy, so that no
/// thread finds a mapping whose data is still to come, or maps data that is still on its way back.
class MappingTable {
public:
  /// The mappings, for as long as the lock is held.
  class Access {
  public:
    explicit Access(MappingTable &table) : lock_(table.mutex_), table_(table) {}

    /// The mapping that holds `begin`, or else the first that the range runs into.
    Mapping *find(HostAddress begin, std::size_t size);
    /// The mapping that holds the whole range.
    Mapping *find_holder(HostAddress begin, std::size_t size);
    /// For a pointer: the mapping that holds the address, or whose object does.
    Mapping *find_pointee(HostAddress address);
    /// For a list item, which is a pointer if it has no size.
    Mapping *find_item(HostAddress begin, std::size_t size) {
      return size == 0 ? find_pointee(begin) : find(begin, size);
    }
    bool contains(MappingId id) const;
    /// The range must be free.
    Mapping &insert(Mapping mapping);
    void erase(const Mapping &mapping) { table_.mappings_.erase(HostAddress{mapping.begin}); }
    const recycling::Map<HostAddress, Mapping> &all() const { return table_.mappings_; }
    /// Whether the range lies in the device's copy of an image's variable.
    bool is_in_global(DevicePointer address, std::size_t bytes) const;
    SharedRanges &shared_ranges() { return table_.shared_ranges_; }

  private:
    std::scoped_lock<std::mutex> lock_;
    MappingTable &table_;
  };

  /// Maps an image's variable for good. Of several images that define it, the first one counts.
  void add_global(void *host, std::size_t bytes, DevicePointer device, const char *name);
  void remove_global(void *host);
  /// Does not wait for the lock: a table that is in use counts as not empty.
  bool is_surely_empty();

private:
  std::mutex mutex_;
  recycling::Map<HostAddress, Mapping> mappings_;
  std::uint64_t last_serial_ = 0;
  /// The sizes of the images' variables, by their addresses on the device.
  recycling::Map<DevicePointer, std::size_t> globals_;
  SharedRanges shared_ranges_;
};

} // namespace gangway::llvm
