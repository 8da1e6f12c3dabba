/// OpenMP's rules for entering, leaving and updating the items of a construct. A failure aborts.
#pragma once

#include "plugin/llvm/mapping/transaction.hpp"
#include "plugin/llvm/mapping/transfers.hpp"

namespace gangway::llvm {

/// One step of one construct, on that thread's stack. It holds the table's lock while it lives,
/// except while it waits, allocates or copies.
class MappingStep {
public:
  /// Under zero-copy, what is not in the table stays in the host's memory.
  MappingStep(MappingTable &table, const InfoLog &info_log, Transfers &transfers,
              bool is_zero_copy);

  /// A construct begins with these three. The first counts the items and lays out the new ones,
  /// and returns what `end` must be given to undo exactly this.
  Items enter_all(const Items &items);
  /// Allocates, and notes the copies and attachments. Only then do new mappings have addresses.
  void fill_all(const Items &items);
  /// Makes the copies, and lets other threads see the new mappings.
  void finish();
  /// After a data construct's `enter_all`: records the items that it has left in shared memory.
  void note_shared(const Items &items);

  void end(const Items &items);
  void update(const Items &items);

  Transaction &table() { return table_; }
  /// The device's value for a pointer to the item's object; the host's, if it is not mapped.
  std::uint64_t translate_parameter(const Item &item);
  /// The device's form of the pointer or descriptor that an `attach` item names.
  recycling::String translate_descriptor(const Item &item);
  /// Aborts for an array section of negative length.
  void check_size(const Item &item) const;
  /// The item's bytes on the host. Aborts if its address is one on the device.
  const void *host_bytes(const Item &item) const;

private:
  /// The new items that a construct reaches through one pointer. The kernel finds each at its
  /// distance from that pointer's value, so they need one allocation.
  struct Siblings {
    /// The bytes from the first item's start to the last one's end.
    Item span;
    int count = 0;
    /// The items' own bytes, without the gaps.
    std::size_t bytes = 0;
    Room room;
    /// What the construct has attached the pointer to.
    std::optional<DevicePointer> attached_to;
  };

  /// An item that has been counted, and what is left to do for it.
  struct Entry {
    Item item;
    /// Null if the device uses the host's memory, or the item is a pointer that matches nothing.
    Mapping *mapping = nullptr;
    MappingId id;
    Counts counts;
    /// It has no block unless this item has created the mapping.
    Room room;
    bool is_shared = false;
    bool is_uploaded = false;
  };

  /// What an `attach` item joins. Without a holder there is nothing to do.
  struct Attaching {
    Mapping *holder = nullptr;
    const Mapping *pointee = nullptr;
  };

  /// The log's words for a count that stays as it is.
  static constexpr const char *unchanged = "update suppressed";

  static std::uint64_t &count_for(Mapping &mapping, const Item &item) {
    return item.type.has(MapType::hold) ? mapping.hold_count : mapping.dynamic_count;
  }
  static bool has_one_user(const Mapping &mapping) {
    return mapping.dynamic_count != Mapping::infinite &&
           mapping.dynamic_count + mapping.hold_count == 1;
  }

  std::uint64_t translate_object(const Item &item, std::size_t size);
  void find_siblings(const Items &items);
  Siblings *siblings_of(const Item &item);
  Room place(const Item &item);
  /// Whether an item that is not mapped needs no copy on the device.
  bool stays_in_shared_memory(const Item &item);
  /// Aborts if the mapping has no bytes on the host.
  Section section_to_copy(const Mapping &mapping, const Item &item) const;
  bool ends_attachment(const Item &item, HostAddress address, const Attachment &attachment);
  void upload(Mapping &mapping, const Item &item);
  Entry &enter(const Item &item);
  void create(Entry &entry, bool is_at_device_address);
  bool is_attached(const Mapping &holder, const Item &item, const Mapping *pointee) const;
  void enter_with_pointer(const Item &item);
  Attaching find_attaching(const Item &item);
  void fill(const Entry &entry);
  void attach_to_pointee(Mapping *holder, const Entry &entry);
  std::uint64_t returned_address(const Item &item);
  /// True if the item is the mapping's last user.
  bool leave(Mapping &mapping, const Item &item);
  void update_range(const Item &item);
  void update_together(std::span<const Item> ranges);

  const InfoLog &info_log_;
  Transfers &transfers_;
  const bool is_zero_copy_;
  const bool shares_memory_;
  Transaction table_;
  SmallVector<Entry> entries_;
  Items entered_;
  /// The latest structure that was left in shared memory. Its members follow it in the list.
  Item shared_parent_;
  /// The siblings, by their pointer's address. Only pointers that several items share are listed.
  recycling::Map<HostAddress, Siblings> siblings_;
};

recycling::String pointer_bytes(std::uint64_t value);

} // namespace gangway::llvm
