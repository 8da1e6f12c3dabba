// The part of MappingStep that leaves items.
#include "plugin/llvm/mapping/mapping.hpp"

#include <algorithm>
#include <ranges>

namespace gangway::llvm {

bool MappingStep::leave(Mapping &mapping, const Item &item) {
  std::uint64_t &count = count_for(mapping, item);
  const bool is_finite = count != 0 && count != Mapping::infinite;
  const bool resets = item.type.has(MapType::remove);
  if (is_finite && resets)
    count = 1;
  const bool is_last = count == 1 && has_one_user(mapping);
  const char *action = unchanged;
  if (item.is_counted()) {
    if (is_finite)
      --count;
    action = "decremented";
    if (is_last)
      action = resets ? "reset, delayed deletion" : "decremented, delayed deletion";
  }
  info_log_.found(mapping, item, action);
  return is_last;
}

void MappingStep::end(const Items &items) {
  struct Outcome {
    Section section;
    bool is_due;
  };
  SmallVector<Outcome> results;
  SmallVector<Mapping *> unused;
  table_.await_items(items);
  for (const Item &item : std::views::reverse(items)) {
    if (item.type.has(MapType::attach))
      continue;
    check_size(item);
    Mapping *mapping = item.type.has(MapType::implicit) ? table_.find_item(item.begin, item.size)
                                                        : table_.find_holder(item.begin, item.size);
    if (mapping == nullptr) {
      if (item.type.has(MapType::present) && !shares_memory_)
        info_log_.fail_to_find(table_, item);
      if (shares_memory_ && item.is_counted() && item.size != 0)
        table_.shared_ranges().leave(item.begin, item.size, item.type.has(MapType::remove));
      continue;
    }
    const bool is_last = leave(*mapping, item);
    if (is_last && mapping->is_unused())
      unused.push_back(mapping);
    if (item.type.has(MapType::from) && item.size != 0)
      results.push_back(
          {section_to_copy(*mapping, item), is_last || item.type.has(MapType::always)});
  }
  // Where several items name one mapping, each gets its copy, not only the one that came last.
  results.truncate(std::remove_if(results.begin(), results.end(), [](const Outcome &result) {
    return !result.is_due && !result.section.mapping->is_unused();
  }));
  for (const auto &[section, is_due] : results)
    if (!section.mapping->is_unused())
      table_.claim(section.begin, section.size);
  for (Mapping *mapping : unused)
    table_.remove(*mapping);
  table_.await_turn();
  for (const Outcome &result : results)
    transfers_.download(result.section);
  for (const Mapping *mapping : unused)
    info_log_.removed(*mapping);
  // The memory is free before another thread can map the same data again.
  if (transfers_.are_pending() || !unused.empty())
    table_.unlocked([&] {
      transfers_.flush();
      for (Mapping **first = unused.begin(), **last = first; first != unused.end(); first = last) {
        Block *const block = (*first)->block;
        last = std::ranges::find_if(first, unused.end(),
                                    [&](const Mapping *next) { return next->block != block; });
        transfers_.blocks.let_go(*block, static_cast<int>(last - first));
      }
      transfers_.blocks.release_unused();
    });
  table_.commit();
}

} // namespace gangway::llvm
