#pragma once

#include "plugin/device/allocator.hpp"

namespace gangway {

/// One device's copies and fills. Each returns with its work finished, except for a small upload
/// before a region's kernel, which is staged in pinned memory and stays in flight. Owned by the
/// Device. Thread-safe, but a function that takes the device's lock needs it held.
class TransferEngine {
public:
  /// Only a block of at most this size is read back behind its kernel, or through pinned memory.
  static constexpr std::size_t largest_read_ahead = 32 << 10;

  TransferEngine(DeviceContext &device, QueuePool &queues, Allocator &allocator)
      : device_(device), queues_(queues), allocator_(allocator) {}

  Result<> upload(DevicePointer to, const void *from, std::size_t bytes, Region *region = nullptr);
  Result<> download(void *to, DevicePointer from, std::size_t bytes,
                    const Region *region = nullptr);
  Result<> copy(DevicePointer to, DevicePointer from, std::size_t bytes,
                Attachment attachment = Attachment::lasting);
  Result<> fill(DevicePointer to, unsigned char value, std::size_t bytes);
  /// False, with nothing done, if it must be copied row by row.
  Result<bool> copy_rect(const RectCopy &rect);

  /// Call before the program learns these addresses. Another thread's region may have mapped their
  /// data, and a library would not wait for that upload.
  Result<> await_uploads(std::span<const void *const> addresses);
  /// Call, attached, before work on device memory in a queue that is not the pool's: it must follow
  /// the uploads that are in flight.
  Result<> admit_outside_work(std::span<const DeviceRange> touched);

  /// Counts a kernel as a write, which outdates what has been read ahead.
  Ticket note_write(const DeviceLock &) { return ++last_write_; }
  /// Where a region's results go behind its kernel. Null if no pinned memory can be had.
  Result<std::byte *> read_ahead_buffer(const DeviceLock &);

private:
  Result<> need_buffers();

  DeviceContext &device_;
  QueuePool &queues_;
  Allocator &allocator_;
  bool pinning_was_tried_ = false;
  Staging staging_;
  std::byte *read_ahead_buffer_ = nullptr;
  /// The pinned buffers for small downloads that no thread is using.
  std::vector<std::byte *> readback_buffers_;
  Ticket last_write_ = 0;
};

} // namespace gangway
