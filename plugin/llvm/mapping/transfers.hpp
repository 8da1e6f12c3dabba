/// The copies of one construct. A failure aborts.
#pragma once

#include "plugin/llvm/mapping/info_log.hpp"
#include "plugin/llvm/mapping/upload_list.hpp"

namespace gangway::llvm {

/// Bytes of the host that lie in a mapping.
struct Section {
  const Mapping *mapping;
  HostAddress begin;
  std::size_t size;

  /// The part of an item that lies in the mapping: all, unless the item is implicit.
  static Section of(const Mapping &mapping, const Item &item) {
    const HostAddress first = std::max(item.begin, mapping.begin);
    const HostAddress last = std::min(item.begin + item.size, mapping.end());
    return {&mapping, first, last > first ? last - first : 0};
  }
  DevicePointer device() const { return mapping->translate(begin); }
};

/// Used by one thread. Functions that take a mapping need the table's lock held, and only note
/// what `flush` then copies without it. Where copies may not be combined, each is made at once.
class Transfers {
public:
  Transfers(DataOperations &operations, const InfoLog &info_log, MappingTable &table)
      : blocks(operations, table), operations_(operations), info_log_(info_log) {}

  Blocks blocks;

  bool are_combined() const { return operations_.may_combine; }
  /// Whether the address is in the device's memory, which the host can't reach.
  bool is_device_address(const MappingTable::Access &table, HostAddress address) const;

  /// Fills a private copy from the host's bytes.
  void write_private(const Room &room, const void *from, std::size_t bytes);
  /// Sets a part of a private copy to a value.
  void write_private(const Room &room, std::size_t offset, std::string_view value);
  /// Uploads and downloads leave attached pointers as they are, on either side.
  void upload(const Section &section);
  void download(const Section &section);
  /// Sets the device's copy of a pointer or descriptor, and keeps it so through later copies.
  void attach(Mapping &holder, HostAddress address, Attachment attachment);
  /// Says that the region will probably download this.
  void expect_download(const Section &section);

  bool are_pending() const { return !uploads_.empty() || !downloads_.empty(); }
  /// Makes the uploads, and then the downloads.
  void flush();
  /// The last step before a region's launch.
  void announce_results() const;

private:
  /// Bytes of a download that the host gets, between its attached pointers.
  struct Part {
    std::size_t download;
    std::size_t offset;
    std::size_t bytes;
    void *to;
  };

  void flush_unless_combined();
  void receive();

  DataOperations &operations_;
  const InfoLog &info_log_;
  UploadList uploads_;
  /// One that has `parts_` goes to a buffer first, and has no destination until then.
  SmallVector<Download> downloads_;
  recycling::Vector<Part> parts_;
  /// For the summary, which looks at the bytes once they have been copied.
  recycling::Vector<std::pair<Section, Direction>> to_record_;
  /// What the region will probably download of its first shared block.
  DevicePointer expected_start_{UINT64_MAX};
  DevicePointer expected_end_ = DevicePointer::null;
};

} // namespace gangway::llvm
