#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace gangway::profile {

enum class Direction { up, down };

/// Finds uploads that bring a device what it has had before, by hashes of the program's items.
/// Its memory is bounded. Thread-safe.
class Waste {
public:
  struct Finding {
    std::string name;
    std::uintptr_t address;
    std::size_t bytes;
    /// How often it went up as it had last gone up, and as it had last come back.
    std::uint64_t repeated;
    std::uint64_t returned;
    bool has_come_back;

    std::uint64_t wasted(Direction direction) const {
      return bytes * (direction == Direction::up ? repeated + returned : returned);
    }
  };

  /// Call while the host's memory holds the bytes that are copied.
  void note(int device, Direction direction, const void *host, std::size_t bytes,
            std::string_view name);
  /// The largest first.
  std::vector<Finding> findings();

private:
  struct Item {
    std::uint64_t hash = 0;
    Direction last = Direction::up;
    std::string name;
    std::uint64_t repeated = 0;
    std::uint64_t returned = 0;
    bool has_come_back = false;
  };

  std::mutex mutex_;
  /// The items that have been copied, by device, address and size.
  std::map<std::tuple<int, std::uintptr_t, std::size_t>, Item> items_;
};

} // namespace gangway::profile
