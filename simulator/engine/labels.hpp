#pragma once

#include "plugin/status/labels.hpp"
#include "simulator/engine/address_space.hpp"

namespace gangway::simulator {

/// Addresses from `start` up to `end`.
struct Stretch {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// What the plugin has said that device memory holds, and held until lately. Thread-safe.
class Labels {
public:
  struct Data {
    Stretch place;
    std::uint64_t host_address = 0;
    std::string name;
    bool is_freed = false;
  };
  enum class Verdict { sound, unwritten, guard };
  struct Ruling {
    Verdict verdict = Verdict::sound;
    /// Accesses of the same kind are sound within it too. It may be empty.
    Stretch alike;
  };

  void add(const Data &data);
  void add(const StackLayout &stacks);
  void release(Stretch memory);

  /// For an access that lies in live memory, and whose bytes are at `bytes`.
  Ruling rule(std::uint64_t address, const std::byte *bytes, unsigned count, bool writing);
  bool holds_data(std::uint64_t address) const;
  /// By the distance from its device addresses, or from those of the host's original.
  std::optional<Data> nearest(std::uint64_t address, bool on_host) const;

private:
  struct Entry {
    Data data;
    std::optional<StackLayout> stacks;
    /// Starts and ends of stretches that have been found to hold no junk.
    std::map<std::uint64_t, std::uint64_t> written;
  };

  void insert(Entry entry);
  static Stretch written_around(Entry &entry, std::uint64_t address, const std::byte *bytes);

  mutable std::mutex mutex_;
  /// By start. They are disjoint.
  std::map<std::uint64_t, Entry> entries_;
  std::deque<std::uint64_t> freed_;
};

} // namespace gangway::simulator
