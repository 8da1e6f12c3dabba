// The part of MappingStep that serves `target update`.
#include "plugin/llvm/mapping/mapping.hpp"

namespace gangway::llvm {
namespace {

/// Bounds the host's memory for the lists of a strided section with very many runs.
constexpr std::size_t most_ranges_at_once = 1 << 16;

/// The compiler's record of one dimension of a strided section. The stride is in bytes.
struct Dimension {
  std::uint64_t offset;
  std::uint64_t count;
  std::uint64_t stride;
};

template <class Visit>
void for_each_run(std::span<const Dimension> dimensions, HostAddress start, const Visit &visit) {
  if (dimensions.empty()) {
    visit(start);
    return;
  }
  for (std::uint64_t index = 0; index < dimensions.front().count; ++index)
    for_each_run(dimensions.subspan(1), start + index * dimensions.front().stride, visit);
}

/// Calls `visit` with an item for each run of a strided section.
template <class Visit>
void for_each_run(const Item &item, const Visit &visit) {
  std::span dimensions(static_cast<const Dimension *>(bytes_at(item.begin)), item.size);
  if (dimensions.size() < 2)
    return;
  // The last record is the element.
  Item run = item;
  run.size = dimensions.back().count * dimensions.back().stride;
  dimensions = dimensions.first(dimensions.size() - 1);
  // An offset is a lower bound, to be multiplied by the size of the dimension's elements. The
  // compiler passes that only for the innermost; for the others the stride is all there is.
  HostAddress start = item.object() + dimensions.back().offset * run.size;
  for (const Dimension &dimension : dimensions.first(dimensions.size() - 1))
    start += dimension.offset * dimension.stride;
  // Dimensions whose steps leave no gap join in one run.
  for (; !dimensions.empty() && dimensions.back().stride == run.size;
       dimensions = dimensions.first(dimensions.size() - 1))
    run.size *= dimensions.back().count;
  for_each_run(dimensions, start, [&](HostAddress begin) {
    run.begin = begin;
    visit(run);
  });
}

} // namespace

void MappingStep::update_range(const Item &item) {
  Mapping *mapping = table_.find_holder(item.begin, item.size);
  if (mapping == nullptr) {
    if (item.type.has(MapType::present) && !shares_memory_)
      info_log_.fail_to_find(table_, item);
    return;
  }
  info_log_.found(*mapping, item, unchanged);
  if (item.size == 0)
    return;
  const Section section = section_to_copy(*mapping, item);
  if (item.type.has(MapType::to))
    upload(*mapping, item);
  if (item.type.has(MapType::from))
    transfers_.download(section);
}

void MappingStep::update_together(std::span<const Item> ranges) {
  table_.await_items(ranges);
  for (const Item &range : ranges) {
    check_size(range);
    if (range.type.has(MapType::to | MapType::from))
      table_.claim(range.begin, range.size);
  }
  table_.await_turn();
  for (const Item &range : ranges)
    update_range(range);
  finish();
}

void MappingStep::update(const Items &items) {
  Items ranges;
  bool has_download = false;
  const auto add = [&](const Item &range) {
    // Of the copies that are made together, the uploads go first.
    if (ranges.size() == most_ranges_at_once || (has_download && range.type.has(MapType::to))) {
      update_together(ranges);
      ranges.clear();
      has_download = false;
    }
    has_download = has_download || range.type.has(MapType::from);
    ranges.push_back(range);
  };
  for (const Item &item : items) {
    if (item.type.has(MapType::strided))
      for_each_run(item, add);
    else if (!item.type.has(MapType::attach))
      add(item);
  }
  update_together(ranges);
}

} // namespace gangway::llvm
