#include "plugin/runtime/rectangles.hpp"

#include <algorithm>

namespace gangway {

Rectangles Rectangles::linear(std::uint64_t to, std::uint64_t from, std::size_t bytes) {
  Rectangles made;
  made.first_ = {bytes, 1, 1, {to, true, bytes, 1}, {from, true, bytes, 1}};
  made.size_ = bytes != 0 ? 1 : 0;
  return made;
}

std::optional<Rectangles> Rectangles::of(const Subarray &to, const Subarray &from,
                                         std::size_t element_bytes,
                                         std::span<const std::size_t> volume) {
  if (element_bytes == 0 || std::ranges::count(volume, 0) != 0)
    return Rectangles{};
  bool overflows = false;
  const auto times = [&](std::size_t left, std::size_t right) {
    std::size_t product = 0;
    overflows |= __builtin_mul_overflow(left, right, &product);
    return product;
  };

  // The innermost dimension is an element's bytes. A dimension that continues the one inside it,
  // at both ends, is merged with that.
  std::vector<Dimension> dimensions{{element_bytes, 1, 1}};
  std::uint64_t to_start = to.base;
  std::uint64_t from_start = from.base;
  std::size_t bytes = element_bytes;
  Dimension next{0, element_bytes, element_bytes};
  for (std::size_t index = volume.size(); index-- > 0;) {
    next.count = volume[index];
    bytes = times(bytes, next.count);
    to_start += times(to.offsets[index], next.to_stride);
    from_start += times(from.offsets[index], next.from_stride);
    Dimension &inner = dimensions.back();
    if (next.to_stride == times(inner.count, inner.to_stride) &&
        next.from_stride == times(inner.count, inner.from_stride))
      inner.count *= next.count;
    else if (next.count != 1)
      dimensions.push_back(next);
    if (index != 0)
      next = {0, times(next.to_stride, to.extents[index]),
              times(next.from_stride, from.extents[index])};
  }
  if (overflows)
    return std::nullopt;

  Rectangles made = linear(to_start, from_start, dimensions.front().count);
  RectCopy &rect = made.first_;
  rect.to.is_on_device = to.is_on_device;
  rect.from.is_on_device = from.is_on_device;
  // A volume that is wider than its array makes rows or planes that overlap, which no driver takes.
  auto outer = dimensions.begin() + 1;
  if (outer != dimensions.end() &&
      std::min(outer->to_stride, outer->from_stride) >= rect.row_bytes) {
    rect.rows = rect.to.rows_per_plane = rect.from.rows_per_plane = outer->count;
    rect.to.pitch = outer->to_stride;
    rect.from.pitch = outer->from_stride;
    ++outer;
    if (outer != dimensions.end() && outer->to_stride / rect.to.pitch >= rect.rows &&
        outer->from_stride / rect.from.pitch >= rect.rows) {
      rect.planes = outer->count;
      rect.to.rows_per_plane = outer->to_stride / rect.to.pitch;
      rect.from.rows_per_plane = outer->from_stride / rect.from.pitch;
      ++outer;
    }
  }
  made.outer_.assign(outer, dimensions.end());
  for (const Dimension &dimension : made.outer_)
    made.size_ *= dimension.count;
  return made;
}

RectCopy Rectangles::operator[](std::size_t index) const {
  RectCopy rect = first_;
  for (const Dimension &dimension : outer_) {
    rect.to.start += index % dimension.count * dimension.to_stride;
    rect.from.start += index % dimension.count * dimension.from_stride;
    index /= dimension.count;
  }
  return rect;
}

bool may_overlap(const RectCopy &rect) {
  const auto [low, high] = std::minmax(rect.to, rect.from, [](const auto &left, const auto &right) {
    return left.start < right.start;
  });
  const std::uint64_t distance = high.start - low.start;
  if (distance >= extent_of(rect, low).size)
    return false;
  // The two may be different columns of one array, as when a halo is filled.
  const std::size_t column = distance % low.pitch;
  return low.pitch != high.pitch || column < rect.row_bytes || column + rect.row_bytes > low.pitch;
}

} // namespace gangway
