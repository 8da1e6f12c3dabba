#pragma once

#include "plugin/status/labels.hpp"
#include "simulator/engine/address_space.hpp"
#include "simulator/engine/observer.hpp"

namespace gangway::simulator {

/// What the plugin has said that device memory holds, and held until lately. Owned by the Checker.
/// Thread-safe.
class Labels {
public:
  struct Data {
    Interval place;
    std::uint64_t host_address = 0;
    std::string name;
    bool is_freed = false;
  };

  void add(const Data &data);
  void add(const StackLayout &stacks);
  void release(Interval memory);

  /// The addresses around this one that lie in no guard of a stack. Empty if it lies in one.
  std::optional<Interval> outside_guards(std::uint64_t address);
  /// The addresses around a load that need no further check for unwritten memory, which may be
  /// none. Empty if the load, whose bytes are at `bytes`, reads mapped data that nothing has
  /// written.
  std::optional<Interval> written_at(std::uint64_t address, const std::byte *bytes, unsigned count);
  bool holds_data(std::uint64_t address) const;
  /// The data nearest to a device address or, with `on_host`, that whose original is nearest.
  std::optional<Data> nearest(std::uint64_t address, bool on_host) const;

private:
  struct Entry {
    Data data;
    std::optional<StackLayout> stacks;
    /// Starts and ends of intervals that have been found to hold no junk.
    std::map<std::uint64_t, std::uint64_t> written;
  };

  void insert(Entry entry);
  /// The entry that holds an address and its extent, or else null and the gap between entries.
  std::pair<Entry *, Interval> entry_at(std::uint64_t address);
  static Interval written_around(Entry &entry, std::uint64_t address, const std::byte *bytes);

  mutable std::mutex mutex_;
  /// The entries, which are disjoint, by their start.
  std::map<std::uint64_t, Entry> entries_;
  std::deque<std::uint64_t> freed_;
};

} // namespace gangway::simulator
