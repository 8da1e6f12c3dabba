/// OpenMP's rules for entering, leaving and updating the items of a construct. A failure aborts.
#pragma once

#include "plugin/llvm/transfers.hpp"

namespace gangway::llvm {

/// One step of one construct. It holds the table's lock for as long as it lives.
class MappingStep {
public:
  MappingStep(Target &target, const Trace &trace, Transfers &transfers);

  /// What the items that are not yet present need of a shared block.
  std::size_t room_for_new(const Items &items);
  /// Returns what `end` must be given to undo exactly this.
  Items begin(const Items &items);
  void end(const Items &items);
  void update(const Items &items);

  MappingTable::Access &table() { return table_; }
  /// The device's value for a pointer to the item's object; the host's, if it is not mapped.
  std::uint64_t translate_object(const Item &item, std::size_t size);
  /// The device's form of the pointer or descriptor that an `attach` item names.
  recycling::String translate_descriptor(const Item &item);
  /// Aborts for an array section of negative length.
  void check_size(const Item &item) const;

private:
  /// Null if the device uses the host's memory, or the item is a pointer that matches nothing.
  Mapping *enter(const Item &item);
  Mapping &create(const Item &item);
  void enter_with_pointer(const Item &item);
  std::uint64_t returned_address(const Item &item);
  void attach_separately(const Item &item);
  /// True if the item is the mapping's last user.
  bool leave(Mapping &mapping, const Item &item);
  void update_range(const Item &item);
  void update_strided(const Item &item);

  const Trace &trace_;
  Transfers &transfers_;
  const bool shares_memory_;
  MappingTable::Access table_;
  recycling::Vector<Mapping *> created_;
  Items entered_;
};

recycling::String pointer_bytes(std::uint64_t value);

} // namespace gangway::llvm
