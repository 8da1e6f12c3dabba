#pragma once

#include "plugin/hal/backend.hpp"

#include <optional>
#include <vector>

namespace gangway {

/// One end of `omp_target_memcpy_rect`: an array, and where the copied part starts in it.
struct Subarray {
  std::uint64_t base;
  bool is_on_device;
  const std::size_t *offsets;
  const std::size_t *extents;
};

/// A copy of any number of dimensions, as the fewest copies of up to three. Immutable.
class Rectangles {
public:
  /// Empty if a size overflows.
  static std::optional<Rectangles> of(const Subarray &to, const Subarray &from,
                                      std::size_t element_bytes,
                                      std::span<const std::size_t> volume);
  /// One run of bytes, with both ends on devices.
  static Rectangles linear(std::uint64_t to, std::uint64_t from, std::size_t bytes);

  /// 0 if there is nothing to copy. No rectangle is empty.
  std::size_t size() const { return size_; }
  RectCopy operator[](std::size_t index) const;

private:
  struct Dimension {
    std::size_t count;
    std::size_t to_stride;
    std::size_t from_stride;
  };

  RectCopy first_{};
  /// The dimensions that are left outside a rectangle, the innermost first.
  std::vector<Dimension> outer_;
  std::size_t size_ = 0;
};

inline std::size_t row_count(const RectCopy &rect) { return rect.rows * rect.planes; }
/// The address of a row at one end. Rows are counted through all planes.
inline std::uint64_t row_start(const RectCopy &rect, const RectCopy::End &end, std::size_t row) {
  return end.start + (row / rect.rows * end.rows_per_plane + row % rect.rows) * end.pitch;
}
/// From the first byte of one end to its last. The rectangle must not be empty.
inline DeviceRange extent_of(const RectCopy &rect, const RectCopy::End &end) {
  return {DevicePointer{end.start},
          row_start(rect, end, row_count(rect) - 1) - end.start + rect.row_bytes};
}
/// For a copy within one memory: whether it may write a byte that it also reads. The result then
/// depends on the order of the rows, which a driver does not promise.
bool may_overlap(const RectCopy &rect);

} // namespace gangway
