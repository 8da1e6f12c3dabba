#pragma once

#include "plugin/llvm/mapping/blocks.hpp"

namespace gangway::llvm {

/// What one construct writes to the device. Writes that touch or overlap in a block, or that have
/// only unused bytes between them, are put together on the host and become one copy. Where they
/// overlap, the later one counts. Used by one thread.
class UploadList {
public:
  /// The memory that a write goes to.
  struct Target {
    /// Null for memory that is an image's or the program's.
    Block *block;
    /// Where the mapping or the private copy starts and ends.
    DeviceRange item;
    /// The unused bytes behind the item.
    std::size_t padding;
    /// The construct has allocated the block, so none of its bytes has a value yet.
    bool is_new;
  };

  /// The host's bytes are read in `send`. With `is_patched`, no byte reaches the device before the
  /// later writes have been applied to it.
  void add(const Target &target, DevicePointer to, const void *from, std::size_t bytes,
           bool is_patched);
  /// Keeps a copy of the bytes.
  void add_value(const Target &target, DevicePointer to, std::string_view bytes);
  bool empty() const { return writes_.empty() && large_.empty(); }
  /// Leaves the list empty.
  void send(DataOperations &operations);

private:
  struct Write {
    DevicePointer to;
    std::size_t bytes;
    /// Null if the bytes are in `values_`.
    const void *from;
    std::size_t value_offset;
    /// One copy can't span two allocations.
    DevicePointer allocation;
    /// Null unless the block is new.
    const Block *new_block;
    std::size_t unused_behind;
    /// Where it goes in the image; `alone` if it is a copy by itself.
    std::size_t image_offset = alone;
  };
  static constexpr std::size_t alone = ~std::size_t{0};

  Write &add_write(const Target &target, DevicePointer to, std::size_t bytes);
  void send_joined(DataOperations &operations);
  const void *source(const Write &write) const;
  /// The highest address at which the next write may start, to be joined with this one.
  static DevicePointer reach(const Write &write);

  SmallVector<Write> writes_;
  /// Writes of the host's own bytes that are not worth a copy on the host. They go first.
  SmallVector<Upload> large_;
  recycling::String values_;
};

} // namespace gangway::llvm
