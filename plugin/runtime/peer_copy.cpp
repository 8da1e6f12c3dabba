#include "plugin/runtime/peer_copy.hpp"

#include <algorithm>

namespace gangway {
namespace {

/// The most host memory that a copy through the host takes.
constexpr std::size_t largest_part = 16 << 20;

} // namespace

template <class Operation>
auto PeerCopy::on(const End &end, Operation operation) {
  last_used_ = &end.target;
  Device &device = end.target.device();
  return device.on_backend(
      Step::copy, [&](Backend &) { return operation(device); }, end.attachment);
}

bool PeerCopy::may_be_direct() const {
  const Device &to = to_.target.device();
  const Device &from = from_.target.device();
  return !from.is_plain() && to.backend().is_gpu() && from.backend().is_gpu() &&
         to.info().vendor == from.info().vendor;
}

Result<> PeerCopy::run(const RectCopy &rect) {
  if (may_be_direct() && GANGWAY_TRY(copy_directly(rect)))
    return {};
  return copy_through_host(rect);
}

/// A direct copy is the source's work, and so has no order with anything on the destination.
Result<> PeerCopy::await_destination(DeviceRange range) {
  Device &to = to_.target.device();
  if (to.implicit_order().uses_default_stream)
    return on(to_, [&](Device &) -> Result<> {
      GANGWAY_TRY(to.transfers.admit_outside_work({&range, 1}));
      return to.backend().wait(to.backend().first_queue(), Wait::queue);
    });
  // There is seldom anything to wait for, and to attach to a second GPU takes several calls.
  last_used_ = &to_.target;
  GANGWAY_TRY(to.check_not_lost());
  GANGWAY_TRY(to.allocator.check_range(DeviceLock(to.mutex), range.start, range.size));
  const void *const start = reinterpret_cast<const void *>(address_of(range.start));
  return to.transfers.await_uploads({&start, 1});
}

Result<bool> PeerCopy::copy_directly(const RectCopy &rect) {
  GANGWAY_TRY(await_destination(extent_of(rect, rect.to)));
  Device &to = to_.target.device();
  const NativeHandles peer = to.backend().native();
  Result<bool> copied = on(from_, [&](Device &from) -> Result<bool> {
    GANGWAY_TRY(from.transfers.admit_outside_work(std::array{extent_of(rect, rect.from)}));
    Backend &backend = from.backend();
    if (row_count(rect) > 1 && GANGWAY_TRY(backend.copy_rect_to_peer(peer, rect)))
      return true;
    const QueueHandle queue = GANGWAY_TRY(from_.target.queue_for_peers());
    std::size_t row = 0;
    while (row < row_count(rect) &&
           GANGWAY_TRY(backend.queue_peer_copy(
               queue, peer, DevicePointer{row_start(rect, rect.to, row)},
               DevicePointer{row_start(rect, rect.from, row)}, rect.row_bytes)))
      ++row;
    if (row != 0)
      GANGWAY_TRY(backend.wait(queue, Wait::queue));
    return row == row_count(rect);
  });
  // A block that was read ahead meanwhile may lack the new bytes.
  to.transfers.note_write(DeviceLock(to.mutex));
  return copied;
}

Result<> PeerCopy::copy_through_host(const RectCopy &rect) {
  const std::size_t capacity = std::min(rect.row_bytes, largest_part);
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(capacity);
  for (std::size_t row = 0; row < row_count(rect); ++row)
    for (std::size_t done = 0; done < rect.row_bytes; done += capacity) {
      const std::size_t bytes = std::min(capacity, rect.row_bytes - done);
      GANGWAY_TRY(on(from_, [&](Device &from) {
        return from.transfers.download(
            buffer.get(), DevicePointer{row_start(rect, rect.from, row) + done}, bytes);
      }));
      GANGWAY_TRY(on(to_, [&](Device &to) {
        return to.transfers.upload(DevicePointer{row_start(rect, rect.to, row) + done},
                                   buffer.get(), bytes);
      }));
    }
  return {};
}

} // namespace gangway
