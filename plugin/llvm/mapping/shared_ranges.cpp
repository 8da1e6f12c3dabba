#include "plugin/llvm/mapping/shared_ranges.hpp"

#include <algorithm>

namespace gangway::llvm {

SharedRanges::Ranges::iterator SharedRanges::first_overlap(std::uintptr_t begin, std::size_t size) {
  const auto found = ranges_.upper_bound(begin);
  return found != ranges_.end() && found->second.begin < begin + size ? found : ranges_.end();
}

void SharedRanges::enter(std::uintptr_t begin, std::size_t size) {
  if (size == 0)
    return;
  Range joined{begin, 1};
  std::uintptr_t end = begin + size;
  for (auto other = first_overlap(begin, size); other != ranges_.end();
       other = first_overlap(begin, size)) {
    joined = {std::min(joined.begin, other->second.begin), joined.count + other->second.count};
    end = std::max(end, other->first);
    ranges_.erase(other);
  }
  ranges_.emplace(end, joined);
}

void SharedRanges::leave(std::uintptr_t begin, std::size_t size, bool for_all) {
  for (auto next = first_overlap(begin, size);
       next != ranges_.end() && next->second.begin < begin + size;)
    next = for_all || --next->second.count == 0 ? ranges_.erase(next) : std::next(next);
}

bool SharedRanges::overlaps(std::uintptr_t begin, std::size_t size) {
  return first_overlap(begin, size) != ranges_.end();
}

} // namespace gangway::llvm
