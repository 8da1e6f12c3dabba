#include "plugin/profile/waste.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace gangway::profile {
namespace {

/// A smaller item travels with a region's arguments at no cost of its own.
constexpr std::size_t smallest_item = 1024;
constexpr std::size_t most_items = 1 << 16;

} // namespace

void Waste::note(int device, Direction direction, const void *host, std::size_t bytes,
                 std::string_view name) {
  if (bytes < smallest_item)
    return;
  const std::uint64_t hash = XXH3_64bits(host, bytes);
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] =
      items_.try_emplace({device, reinterpret_cast<std::uintptr_t>(host), bytes});
  Item &item = entry->second;
  if (!is_new && direction == Direction::up && hash == item.hash)
    ++(item.last == Direction::up ? item.repeated : item.returned);
  item.hash = hash;
  item.last = direction;
  item.has_come_back = item.has_come_back || direction == Direction::down;
  if (!name.empty())
    item.name = name;
  if (items_.size() > most_items) {
    std::erase_if(
        items_, [](const auto &each) { return each.second.repeated + each.second.returned == 0; });
    while (items_.size() > most_items / 2)
      items_.erase(items_.begin());
  }
}

std::vector<Waste::Finding> Waste::findings() {
  std::vector<Finding> found;
  const std::scoped_lock lock(mutex_);
  for (const auto &[key, item] : items_) {
    const auto &[device, address, bytes] = key;
    if (item.repeated + item.returned != 0)
      found.push_back(
          {item.name, address, bytes, item.repeated, item.returned, item.has_come_back});
  }
  std::ranges::stable_sort(found, std::greater{}, [](const Finding &each) {
    return each.wasted(Direction::up) + each.wasted(Direction::down);
  });
  return found;
}

} // namespace gangway::profile
