/// The device memory of one construct, and its copies. A failure aborts.
#pragma once

#include "plugin/llvm/mapping/data_operations.hpp"
#include "plugin/llvm/mapping/info_log.hpp"

namespace gangway::llvm {

/// One allocation on a device, which the mappings in it and the region that made it share.
struct Block {
  DeviceRange range;
  /// Guarded by the table's lock. The last user releases the memory, and frees this record.
  int users = 0;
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
    Block *block = nullptr;
    DevicePointer allocation;
    DevicePointer begin;
  };

  Transfers(DataOperations &operations, const InfoLog &info_log)
      : operations_(operations), target_(operations.target), info_log_(info_log) {}
  Transfers(const Transfers &) = delete;
  Transfers &operator=(const Transfers &) = delete;
  ~Transfers();

  /// What an item needs of the shared block at most; 0 if it is not one to go there.
  static std::size_t room_for(std::size_t bytes);
  void open_shared_block(std::size_t room);
  /// Room for an item, at an address that is aligned as its own is.
  Place place(const Item &item, bool may_share);
  /// Room for a private copy, which lasts as long as this object does.
  DevicePointer place_private(const Item &item);
  /// Ends one use of a block, and releases it after the last.
  void let_go(Block &block);
  /// Leaves those of a region's own blocks to the mappings that outlast it in them.
  void hand_over_blocks();
  /// Whether the address is in the device's memory, which the host can't reach.
  bool is_device_address(const MappingTable::Access &table, HostAddress address) const;

  void write(DevicePointer to, const void *from, std::size_t bytes);
  /// Uploads and downloads leave attached pointers as they are, on either side.
  void upload(const Section &section);
  void download(std::span<const Section> sections);
  /// Sets the device's copy of a pointer or descriptor, and keeps it so through later copies.
  void attach(Mapping &holder, HostAddress address, Attachment attachment);

  /// Says that the region will probably download this.
  void expect_download(const Section &section);
  /// The last step before the launch.
  void flush();

private:
  /// A range of offsets in the shared block.
  struct Extent {
    std::size_t first = ~std::size_t{0};
    std::size_t last = 0;

    void add(std::size_t offset, std::size_t bytes);
    std::size_t size() const { return last > first ? last - first : 0; }
  };

  std::optional<std::size_t> shared_offset(DevicePointer address, std::size_t bytes) const;
  void download_alone(const Section &section);

  Block *new_block(std::size_t bytes, HostAddress original = 0);

  DataOperations &operations_;
  OffloadDevice &target_;
  const InfoLog &info_log_;
  Block *shared_ = nullptr;
  /// The blocks that this object uses itself, and releases when it ends.
  recycling::Vector<Block *> own_blocks_;
  /// The host's image of the part of the shared block that has been given out.
  recycling::Vector<std::byte> image_;
  Extent written_;
  Extent expected_;
};

} // namespace gangway::llvm
