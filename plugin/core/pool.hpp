#pragma once

#include "plugin/core/backend.hpp"

#include <list>
#include <map>

namespace gangway {

/// The books of a device's memory: the blocks in use, and the idle ones that are kept to be used
/// again. Every block is one allocation of the driver's, so that MPI and IPC can register it. It
/// calls no driver, and reusing a block allocates nothing. Owned by one Device; not thread-safe.
class Pool {
public:
  explicit Pool(std::uint64_t idle_limit) : idle_limit_(idle_limit) {}

  /// What to ask the driver for: rounded up, so that the block suits similar requests later.
  std::size_t capacity_for(std::size_t bytes) const;
  std::optional<DevicePointer> reuse(std::size_t bytes);
  void add(DevicePointer start, std::size_t bytes, std::size_t capacity);
  /// Counts a block in use as one that a region will release when it ends.
  void count_for_region(DevicePointer start);
  /// Makes a block idle. False if no block in use starts there.
  bool retire(DevicePointer start);
  /// Forgets and returns an idle block while there are too many, or with `all`, while there are
  /// any.
  std::optional<DevicePointer> evict(bool all);

  /// The bytes that were asked for in the block that holds an address: none, if it is idle. Empty
  /// for memory that is not the pool's.
  std::optional<DeviceRange> find(DevicePointer address) const;
  std::uint64_t idle_limit() const { return idle_limit_; }
  std::uint64_t idle_bytes() const { return idle_bytes_; }
  std::uint64_t bytes_in_use() const { return bytes_in_use_; }
  bool has_region_blocks() const { return region_blocks_ != 0; }
  bool is_over_limit() const { return idle_bytes_ > idle_limit_; }

private:
  struct Block;
  using BySize = std::multimap<std::size_t, Block *>;
  struct Block {
    DevicePointer start;
    std::size_t bytes; ///< 0 while idle
    std::size_t capacity;
    bool is_for_region = false;
    std::list<Block>::iterator place;
    BySize::iterator size_entry;   ///< while idle
    BySize::node_type spare_entry; ///< while in use

    bool holds(DevicePointer address) const {
      return address_of(address) - address_of(start) < capacity;
    }
  };

  /// Gives the block that was retired last its place among the idle ones.
  [[gnu::noinline]] void file_parked();
  [[gnu::noinline]] Block *take_filed(std::size_t capacity);
  Block *block_holding(DevicePointer address) const;
  [[gnu::noinline]] Block *search(DevicePointer address) const;

  std::uint64_t idle_limit_;
  /// One region after another takes and retires the same block. These spare it every search.
  Block *parked_ = nullptr; ///< idle, but still listed as in use
  mutable Block *last_used_ = nullptr;
  std::uint64_t idle_bytes_ = 0;
  std::uint64_t bytes_in_use_ = 0;
  std::size_t region_blocks_ = 0;
  std::list<Block> in_use_;
  std::list<Block> idle_; ///< next to be evicted first
  std::map<DevicePointer, Block *> by_address_;
  BySize idle_by_size_;
};

} // namespace gangway
