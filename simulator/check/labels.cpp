// Memory counts as unwritten while it still holds the junk that it started with. So stores and
// copies need no watching, and run at full speed.
#include "simulator/check/labels.hpp"

#include <algorithm>

namespace gangway::simulator {
namespace {

constexpr std::uint64_t word = 4;
constexpr std::uint64_t longest_search = 4096;
constexpr std::size_t most_freed = 4096;

bool is_junk(const std::byte *bytes, std::uint64_t count) {
  return std::all_of(bytes, bytes + count, [](std::byte b) { return b == std::byte{junk_byte}; });
}

} // namespace

void Labels::insert(Entry entry) {
  const Interval place = entry.data.place;
  const std::scoped_lock lock(mutex_);
  auto first = entries_.lower_bound(place.start);
  if (first != entries_.begin() && std::prev(first)->second.data.place.end > place.start)
    --first;
  entries_.erase(first, entries_.lower_bound(place.end));
  entries_.insert_or_assign(place.start, std::move(entry));
}

void Labels::add(const Data &data) { insert({data}); }

void Labels::add(const StackLayout &stacks) {
  insert({{{stacks.start, stacks.start + stacks.count * stacks.stride}}, stacks});
}

void Labels::release(Interval memory) {
  const std::scoped_lock lock(mutex_);
  for (auto entry = entries_.lower_bound(memory.start);
       entry != entries_.end() && entry->first < memory.end;) {
    if (entry->second.stacks) {
      entry = entries_.erase(entry);
      continue;
    }
    entry->second.data.is_freed = true;
    entry->second.written.clear();
    freed_.push_back(entry++->first);
  }
  for (; freed_.size() > most_freed; freed_.pop_front())
    if (const auto oldest = entries_.find(freed_.front());
        oldest != entries_.end() && oldest->second.data.is_freed)
      entries_.erase(oldest);
}

Interval Labels::written_around(Entry &entry, std::uint64_t address, const std::byte *bytes) {
  auto &written = entry.written;
  const auto after = written.upper_bound(address);
  const auto before = after != written.begin() ? std::prev(after) : written.end();
  if (before != written.end() && address < before->second)
    return {before->first, before->second};

  const Interval whole = entry.data.place;
  const std::uint64_t origin = std::max(address / word * word, whole.start);
  const std::uint64_t lowest =
      std::max(before != written.end() ? before->second : whole.start, origin - longest_search);
  const std::uint64_t highest =
      std::min(after != written.end() ? after->first : whole.end, origin + longest_search);
  const auto has_junk = [&](std::uint64_t from, std::uint64_t to) {
    return is_junk(bytes + static_cast<std::int64_t>(from - address), to - from);
  };
  Interval found{origin, origin};
  while (found.end < highest && !has_junk(found.end, std::min(found.end + word, highest)))
    found.end = std::min(found.end + word, highest);
  if (found.end == origin)
    return {};
  while (found.start > lowest && !has_junk(std::max(found.start - word, lowest), found.start))
    found.start = std::max(found.start - word, lowest);

  if (after != written.end() && found.end == after->first)
    found.end = written.extract(after).mapped();
  if (before != written.end() && found.start == before->second)
    found.start = before->first;
  written[found.start] = found.end;
  return found;
}

std::pair<Labels::Entry *, Interval> Labels::entry_at(std::uint64_t address) {
  const auto after = entries_.upper_bound(address);
  const std::uint64_t next = after != entries_.end() ? after->first : UINT64_MAX;
  if (after == entries_.begin())
    return {nullptr, {0, next}};
  Entry &entry = std::prev(after)->second;
  if (address >= entry.data.place.end)
    return {nullptr, {entry.data.place.end, next}};
  return {&entry, entry.data.place};
}

std::optional<Interval> Labels::outside_guards(std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, whole] = entry_at(address);
  if (entry == nullptr || !entry->stacks)
    return whole;
  const StackLayout &stacks = *entry->stacks;
  const std::uint64_t own = address - (address - stacks.start) % stacks.stride;
  const Interval guard{own + stacks.guard_offset, own + stacks.guard_offset + stacks.guard_bytes};
  if (address < guard.start)
    return Interval{own, guard.start};
  if (address >= guard.end)
    return Interval{guard.end, own + stacks.stride};
  return std::nullopt;
}

std::optional<Interval> Labels::written_at(std::uint64_t address, const std::byte *bytes,
                                           unsigned count) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, whole] = entry_at(address);
  if (entry == nullptr || entry->stacks || entry->data.is_freed)
    return whole;
  // A byte or two are too likely to look like junk, so their neighbours must too.
  const std::uint64_t first = count >= word ? address : std::max(address / 8 * 8, whole.start);
  const std::uint64_t end =
      std::min(count >= word ? address + count : address / 8 * 8 + 8, whole.end);
  if (end - first >= word && is_junk(bytes - (address - first), end - first))
    return std::nullopt;
  return written_around(*entry, address, bytes);
}

bool Labels::holds_data(std::uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  const auto after = entries_.upper_bound(address);
  if (after == entries_.begin())
    return false;
  const Entry &entry = std::prev(after)->second;
  return !entry.stacks && !entry.data.is_freed && address < entry.data.place.end;
}

std::optional<Labels::Data> Labels::nearest(std::uint64_t address, bool on_host) const {
  const std::scoped_lock lock(mutex_);
  std::optional<Data> best;
  // On the host, what is far away has nothing to do with the access.
  std::pair least{on_host ? std::uint64_t{1} << 20 : UINT64_MAX, true};
  for (const auto &[start, entry] : entries_) {
    const Data &data = entry.data;
    if (entry.stacks || (on_host && (data.host_address == 0 || data.is_freed)))
      continue;
    const std::uint64_t first = on_host ? data.host_address : start;
    const std::uint64_t last = first + (data.place.end - start) - 1;
    const std::uint64_t distance =
        address < first ? first - address : address - std::min(address, last);
    // An access that is in no freed block has far more likely strayed from a live one.
    if (const std::pair rank{distance, data.is_freed};
        rank < least && (!data.is_freed || distance == 0)) {
      least = rank;
      best = data;
    }
  }
  return best;
}

} // namespace gangway::simulator
