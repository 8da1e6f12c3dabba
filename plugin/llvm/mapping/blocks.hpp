/// The device memory that holds mapped items and private copies. A failure aborts.
#pragma once

#include "plugin/llvm/mapping/data_operations.hpp"
#include "plugin/llvm/mapping/items.hpp"

namespace gangway::llvm {

/// One allocation on a device, which the mappings in it and the construct that made it share.
struct Block {
  /// It starts at null, and may grow, until it is allocated.
  DeviceRange range;
  /// The last user releases the memory, and frees this record.
  std::atomic<int> users{1};
  /// It holds small items that have nothing else in common.
  bool is_shared = false;
  /// It is shared by the items of a data construct.
  bool is_lasting = false;

  /// Only the construct that makes the block uses the rest. These tell of the item in a block that
  /// is not shared.
  HostAddress original = 0;
  std::size_t offset = 0;
  const char *name = nullptr;
  /// An upload that is too large to be gathered has gone to it.
  bool has_large_upload = false;
};

/// Where an item lies in a block.
struct Room {
  Block *block = nullptr;
  std::size_t offset = 0;
  /// The bytes that go before the item for its alignment's sake, and the unused ones behind it.
  std::uint16_t before = 0;
  std::uint16_t behind = 0;
};

/// One construct's blocks: it first lays its items out, which calls no driver, and then allocates.
/// Small items share blocks. Used by one thread.
class Blocks {
public:
  Blocks(DataOperations &operations, MappingTable &table)
      : operations_(operations), shared_bytes_(table.bytes_in_shared_blocks) {}
  Blocks(const Blocks &) = delete;
  Blocks &operator=(const Blocks &) = delete;
  /// Ends the construct's own use of its blocks, which is a private copy's only one.
  ~Blocks();

  /// Room for an item, at an address that is aligned as its own is.
  Room place(const Item &item, bool may_share);
  bool are_planned() const { return !own_.empty(); }
  void allocate_all();
  /// Allocates the block, unless that has been done.
  DevicePointer address(const Room &room);
  /// The shared block that was laid out first; null if there is none.
  const Block *first_shared() const { return first_shared_; }

  /// Ends one use of a block. After the last one, `release_unused` frees it.
  void let_go(Block &block, int users = 1);
  /// Ends the construct's own use of the blocks that only mappings need.
  void leave_to_mappings();
  void release_unused();

private:
  Block &add_block();
  void allocate(Block &block);
  bool admit_to_shared(std::size_t bytes);

  DataOperations &operations_;
  std::atomic<std::size_t> &shared_bytes_;
  SmallVector<Block *> own_;
  Block *first_shared_ = nullptr;
  /// The shared block that takes the next small item.
  Block *last_shared_ = nullptr;
  SmallVector<DevicePointer> unused_;
};

} // namespace gangway::llvm
