/// The device memory of one construct, and its copies. A failure aborts.
#pragma once

#include "plugin/llvm/offload_device.hpp"
#include "plugin/llvm/libomp/ompt.hpp"
#include "plugin/llvm/mapping/info_log.hpp"

namespace gangway::llvm {

template <class T>
T or_abort(Slot &target, Result<T> result) {
  if (!result) [[unlikely]]
    target.fail(result.error());
  return *std::move(result);
}

/// A device's operations on the program's data, of which a tool is told.
Result<DevicePointer> allocate_data(Slot &target, std::size_t bytes, HostAddress original = 0);
void release_data(Slot &target, DevicePointer memory);
void upload_data(Slot &target, DevicePointer to, const void *from, std::size_t bytes);
void download_data(Slot &target, void *to, DevicePointer from, std::size_t bytes);

/// One allocation on a device. The mappings in it, and the region that made it, share it.
class Block {
public:
  Block(Slot &target, std::size_t bytes, HostAddress original = 0)
      : target_(target), range_{or_abort(target, allocate_data(target, bytes, original)), bytes} {}
  Block(const Block &) = delete;
  Block &operator=(const Block &) = delete;
  ~Block() { release_data(target_, range_.start); }

  const DeviceRange &range() const { return range_; }

private:
  Slot &target_;
  DeviceRange range_;
};

/// Bytes of the host that lie in a mapping.
struct Section {
  const Mapping *mapping;
  HostAddress begin;
  std::size_t size;

  /// The part of an item that lies in the mapping: all, unless the item is implicit.
  static Section of(const Mapping &mapping, const Item &item);
  DevicePointer device() const { return mapping->translate(begin); }
};

/// Used by one thread. Functions that take a mapping need the table's lock held.
///
/// A region's small items share one block. What is written to it gathers on the host until `flush`,
/// and what is read from it comes back in one piece.
class Transfers {
public:
  struct Place {
    std::shared_ptr<Block> block;
    DevicePointer allocation;
    DevicePointer begin;
  };

  Transfers(Slot &target, const InfoLog &info_log) : target_(target), info_log_(info_log) {}

  /// What an item needs of the shared block at most; 0 if it is not one to go there.
  static std::size_t room_for(std::size_t bytes);
  void open_shared_block(std::size_t room);
  /// Room for an item, at an address that is aligned as its own is.
  Place place(const Item &item, bool may_share);
  /// Whether the address is in the device's memory, which the host can't reach.
  bool is_device_address(const MappingTable::Access &table, HostAddress address) const;

  void write(DevicePointer to, const void *from, std::size_t bytes);
  /// Both leave attached pointers as they are, on either side.
  void upload(const Section &section);
  void download(std::span<const Section> sections);
  /// Sets the device's copy of a pointer or descriptor, and keeps it so through later copies.
  void attach(Mapping &holder, HostAddress address, Attachment attachment);

  /// Says that the region will probably download this.
  void expect_download(const Section &section);
  /// The last step before the launch.
  void flush();

private:
  /// Offsets in the shared block.
  struct Extent {
    std::size_t first = ~std::size_t{0};
    std::size_t last = 0;

    void add(std::size_t offset, std::size_t bytes);
    std::size_t size() const { return last > first ? last - first : 0; }
  };

  std::optional<std::size_t> shared_offset(DevicePointer address, std::size_t bytes) const;
  void download_alone(const Section &section);

  Slot &target_;
  const InfoLog &info_log_;
  std::shared_ptr<Block> shared_;
  /// The host's image of the part of the shared block that has been given out.
  recycling::Vector<std::byte> image_;
  Extent written_;
  Extent expected_;
};

} // namespace gangway::llvm
