#include "plugin/llvm/mapping/claims.hpp"

#include <algorithm>

namespace gangway::llvm {

void Claims::add(std::uintptr_t begin, std::size_t size) {
  if (size == 0)
    return;
  is_sorted_ = is_sorted_ && (ranges_.empty() || ranges_.back().end <= begin);
  ranges_.push_back({begin, begin + size});
}

void Claims::sort_and_join() {
  std::ranges::sort(ranges_, {}, &Range::begin);
  Range *last = ranges_.begin();
  for (const Range &range : ranges_)
    if (range.begin <= last->end)
      last->end = std::max(last->end, range.end);
    else
      *++last = range;
  ranges_.truncate(last + 1);
  is_sorted_ = true;
}

bool Claims::overlap(std::uintptr_t begin, std::size_t size) {
  if (!is_sorted_)
    sort_and_join();
  const Range *const found = std::ranges::upper_bound(ranges_, begin, {}, &Range::end);
  return found != ranges_.end() && found->begin < begin + size;
}

bool Claims::overlap(Claims &other) {
  return std::ranges::any_of(ranges_, [&](const Range &range) {
    return other.overlap(range.begin, range.end - range.begin);
  });
}

} // namespace gangway::llvm
