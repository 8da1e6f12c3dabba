/// OpenMP's rules for entering, leaving and updating the items of a construct. A failure aborts.
#pragma once

#include "plugin/llvm/mapping/transfers.hpp"

namespace gangway::llvm {

/// One step of one construct, on that thread's stack. It holds the table's lock while it lives.
class MappingStep {
public:
  MappingStep(MappingTable &table, const InfoLog &info_log, Transfers &transfers);

  /// What the items that are not yet present need of a shared block.
  std::size_t room_for_new(const Items &items);
  /// Returns what `end` must be given to undo exactly this.
  Items begin(const Items &items);
  /// After a data construct's `begin`: records the items that it has left in shared memory.
  void note_shared(const Items &items);
  void end(const Items &items);
  void update(const Items &items);

  MappingTable::Access &table() { return table_; }
  /// The device's value for a pointer to the item's object; the host's, if it is not mapped.
  std::uint64_t translate_object(const Item &item, std::size_t size);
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
    Transfers::Place place;
    /// What the construct has attached the pointer to.
    std::optional<DevicePointer> attached_to;
  };

  void find_siblings(const Items &items);
  Siblings *siblings_of(const Item &item);
  Transfers::Place place(const Item &item);
  /// Whether an item that is not mapped needs no copy on the device.
  bool stays_in_shared_memory(const Item &item);
  /// Aborts if the mapping has no bytes on the host.
  Section section_to_copy(const Mapping &mapping, const Item &item) const;
  bool ends_attachment(const Item &item, HostAddress address, const Attachment &attachment);
  void upload(Mapping &mapping, const Item &item);
  /// Null if the device uses the host's memory, or the item is a pointer that matches nothing.
  Mapping *enter(const Item &item);
  Mapping &create(const Item &item, bool is_at_device_address);
  void enter_with_pointer(const Item &item);
  std::uint64_t returned_address(const Item &item);
  void attach_separately(const Item &item);
  /// True if the item is the mapping's last user.
  bool leave(Mapping &mapping, const Item &item);
  void update_range(const Item &item);
  void update_strided(const Item &item);

  const InfoLog &info_log_;
  Transfers &transfers_;
  const bool shares_memory_;
  MappingTable::Access table_;
  recycling::Vector<Mapping *> created_;
  Items entered_;
  /// The latest structure that was left in shared memory. Its members follow it in the list.
  Item shared_parent_;
  /// The siblings, by their pointer's address. Only pointers that several items share are listed.
  recycling::Map<HostAddress, Siblings> siblings_;
};

recycling::String pointer_bytes(std::uint64_t value);

} // namespace gangway::llvm
