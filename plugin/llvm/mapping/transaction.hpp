#pragma once

#include "plugin/llvm/mapping/items.hpp"

namespace gangway::llvm {

/// One construct's change to a mapping table. It holds the table's lock except in `unlocked` and
/// while it waits, and yet constructs that name the same data act as if one came after the other:
///
/// 1. `await_items` waits until none of the items' mappings is arriving or leaving.
/// 2. The construct changes the counts, calls `create` and `remove`, and `claim`s what it will
///    copy in other mappings.
/// 3. `await_turn` waits for the earlier transactions that have claimed any of the same bytes.
/// 4. The construct allocates and copies, `unlocked`.
/// 5. `commit` makes the new mappings present, and erases the removed ones.
///
/// Nothing is held during the first wait, and the second is only for earlier transactions, so no
/// order of items can deadlock. It lives on one thread's stack.
class Transaction : public MappingTable::Access {
public:
  explicit Transaction(MappingTable &table) : Access(table) {}

  void await_items(std::span<const Item> items);

  /// These look-ups don't wait. They pass over what another transaction has yet to bring, or has
  /// made since this one took its turn.
  ///
  /// The mapping that holds `begin`, or else the first that the range runs into.
  Mapping *find_overlap(HostAddress begin, std::size_t size);
  /// The mapping that holds the whole range.
  Mapping *find_holder(HostAddress begin, std::size_t size);
  /// For a pointer: the mapping that holds the address, or whose object does.
  Mapping *find_pointee(HostAddress address);
  /// For a list item, which is a pointer if it has no size.
  Mapping *find_item(HostAddress begin, std::size_t size) {
    return size == 0 ? find_pointee(begin) : find_overlap(begin, size);
  }
  bool contains(MappingId id) const;
  /// A pointer to a mapping that was neither created nor claimed is good while this is unchanged.
  std::uint64_t erasures() const { return table_.erasures_; }

  /// The range must be free.
  Mapping &create(Mapping &&mapping);
  void remove(Mapping &mapping);
  void claim(HostAddress begin, std::size_t size) { claims_.add(begin, size); }
  bool is_claimed_by_another(HostAddress begin, std::size_t size);
  void await_turn();

  template <class Work>
  void unlocked(Work work) {
    ++table_.unfinished_;
    lock_.unlock();
    work();
    lock_.lock();
    --table_.unfinished_;
  }

  /// The next transaction may then begin, with `await_items`.
  void commit();

private:
  /// The mapping that holds the address, or else the next one. It may be null if that is further
  /// away than `reach`, and of another object.
  Mapping *at_or_above(HostAddress address, std::size_t reach);
  bool is_moving(const Item &item);

  static constexpr std::uint64_t all_serials = ~std::uint64_t{0};
  /// An arriving mapping with a serial up to this is another transaction's.
  std::uint64_t serial_at_start_ = 0;
  std::uint64_t serial_at_turn_ = all_serials;
  /// The mappings that it has created or removed.
  SmallVector<Mapping *> moving_;
  Claims claims_;
  /// The key of its claims in the table; 0 if it has none.
  std::uint64_t ticket_ = 0;
};

} // namespace gangway::llvm
