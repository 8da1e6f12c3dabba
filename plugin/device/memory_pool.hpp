#pragma once

#include "plugin/hal/device_pointer.hpp"
#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <optional>

namespace gangway {

/// The books of a device's memory: the blocks in use, and the idle ones that are kept to be used
/// again. Every block is one allocation of the driver's, so that MPI and IPC can register it. It
/// calls no driver, and reusing a block allocates nothing. Owned by one Device; not thread-safe.
class MemoryPool {
public:
  /// Names one run of a region. 0 is none.
  using RegionId = std::uint64_t;
  /// Stands in for a region in the blocks that are lent to a launch.
  static constexpr RegionId loan = ~RegionId{0};
  /// The most that rounding adds to the blocks in use, beyond the drivers' own alignment.
  static constexpr std::size_t most_rounding = 256 << 10;
  static constexpr std::size_t most_in_quarantine = 32;

  static RegionId new_region_id() {
    static std::atomic<RegionId> last{0};
    return last.fetch_add(1, std::memory_order_relaxed) + 1;
  }

  explicit MemoryPool(std::uint64_t idle_limit) : idle_limit_(idle_limit) {}

  /// What to ask the driver for. Rounding lets a block suit similar requests later, but can't be
  /// taken back while the block is in use, so only a region's own short-lived blocks get it.
  std::size_t capacity_for(std::size_t bytes, RegionId region = 0) const;
  std::optional<DevicePointer> reuse(std::size_t bytes, RegionId region = 0);
  void add(DevicePointer start, std::size_t bytes, std::size_t capacity, RegionId region = 0);

  struct Use {
    std::size_t bytes;
    /// The one that allocated it, and will release it when it ends.
    RegionId region;
  };
  /// Empty if no block in use starts there.
  std::optional<Use> use_of(DevicePointer start) const;
  /// Makes a block idle. False if no block in use starts there.
  bool retire(DevicePointer start);
  /// Ends a block's use, but keeps it from the next user: work in flight may still touch it.
  void quarantine(DevicePointer start);
  bool has_room_in_quarantine(std::size_t bytes) const {
    return quarantined_.size() < most_in_quarantine && quarantined_bytes_ + bytes <= idle_limit_;
  }
  bool has_quarantined() const { return !quarantined_.empty(); }
  /// How many blocks have gone into quarantine so far.
  std::uint64_t quarantine_count() const { return quarantine_count_; }
  /// Makes the blocks idle that were among the first `count`.
  void end_quarantine(std::uint64_t count);
  /// Forgets and returns an idle block while there are too many, or with `all`, while there are
  /// any.
  std::optional<DevicePointer> evict(bool all);

  /// The bytes that were asked for in the block that holds an address: none, if it is idle. Empty
  /// for memory that is not the pool's.
  std::optional<DeviceRange> find(DevicePointer address) const;
  /// False for an address outside the span of all blocks so far. Any thread may ask, with no lock.
  bool may_hold(DevicePointer address) const { return address >= lowest_ && address < end_; }
  /// For the owner's use: the ticket of a block's last staged upload. Other memory shares one.
  std::uint64_t &last_upload(DevicePointer address) {
    Block *const block = block_holding(address);
    return block != nullptr ? block->last_upload : last_upload_elsewhere_;
  }
  std::uint64_t idle_limit() const { return idle_limit_; }
  std::uint64_t idle_bytes() const { return idle_bytes_ + quarantined_bytes_; }
  std::uint64_t bytes_in_use() const { return bytes_in_use_; }
  bool has_lasting_blocks() const { return lasting_blocks_ != 0; }
  bool is_over_limit() const { return idle_bytes_ != 0 && idle_bytes() > idle_limit_; }

private:
  struct Block;
  using BySize = std::multimap<std::size_t, Block *>;
  struct Block {
    DevicePointer start;
    std::size_t bytes; ///< 0 while idle or in quarantine
    std::size_t capacity;
    RegionId region = 0;
    std::uint64_t last_upload = 0;
    std::list<Block>::iterator place;
    BySize::iterator size_entry;   ///< while idle
    BySize::node_type spare_entry; ///< while in use

    bool holds(DevicePointer address) const {
      return address_of(address) - address_of(start) < capacity;
    }
  };

  void begin_use(Block &block, std::size_t bytes, RegionId region);
  void end_use(Block &block);
  void make_idle(Block &block);
  Block *block_holding(DevicePointer address) const;

  std::uint64_t idle_limit_;
  std::uint64_t last_upload_elsewhere_ = 0;
  std::uint64_t idle_bytes_ = 0;
  std::uint64_t bytes_in_use_ = 0;
  std::size_t lasting_blocks_ = 0;
  std::size_t rounding_in_use_ = 0;
  std::deque<Block *> quarantined_; ///< still listed as in use
  std::uint64_t quarantined_bytes_ = 0;
  std::uint64_t quarantine_count_ = 0;
  std::list<Block> in_use_;
  std::list<Block> idle_; ///< next to be evicted first
  std::map<DevicePointer, Block *> by_address_;
  BySize idle_by_size_;
  std::atomic<DevicePointer> lowest_{DevicePointer{~std::uint64_t{0}}};
  std::atomic<DevicePointer> end_{DevicePointer::null};
};

} // namespace gangway
