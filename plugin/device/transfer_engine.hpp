#pragma once

#include "plugin/device/allocator.hpp"
#include "plugin/device/large_copies.hpp"

namespace gangway {

struct Upload {
  DevicePointer to;
  const void *from;
  std::size_t bytes;
};

struct Download {
  void *to;
  DevicePointer from;
  std::size_t bytes;
};

/// One device's copies and fills. Each returns with its work finished, except for a small upload
/// before a region's kernel, which is staged in pinned memory and stays in flight. Owned by the
/// Device. Thread-safe, but a function that takes the device's lock needs it held.
class TransferEngine {
public:
  /// A block of at most this size is read back behind its kernel, or through pinned memory.
  static constexpr std::size_t largest_read_ahead = 32 << 10;
  /// Of a larger block, the part that held the kernel's last small results is, up to this size.
  static constexpr std::size_t largest_batch_read_ahead = 256 << 10;
  /// The most that a batch of small copies moves with one wait.
  static constexpr std::size_t batch_capacity = 1 << 20;
  /// A larger copy joins no batch.
  static constexpr std::size_t largest_in_batch = 64 << 10;

  TransferEngine(DeviceContext &device, QueuePool &queues, Allocator &allocator)
      : device_(device), queues_(queues), allocator_(allocator), large_(device, queues) {}

  Result<> upload(DevicePointer to, const void *from, std::size_t bytes, Region *region = nullptr);
  Result<> download(void *to, DevicePointer from, std::size_t bytes,
                    const Region *region = nullptr);
  /// Copies the pieces in order. Small ones share a wait, and one copy where they touch in a block.
  /// They are read at once, even if another library's stream has yet to write them.
  Result<> upload(std::span<const Upload> pieces, Region *region = nullptr);
  /// Copies the pieces in any order. Small ones share a wait, and one copy where they lie near each
  /// other in a block.
  Result<> download(std::span<const Download> pieces, const Region *region = nullptr);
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

  /// Gives the driver back the pinned memory for large copies.
  Result<> release_slots();

  /// Counts a kernel as a write, which outdates what has been read ahead.
  Ticket note_write(const DeviceLock &) { return ++last_write_; }
  /// Where a region's results go behind its kernel. Null if no pinned memory can be had.
  Result<std::byte *> read_ahead_buffer(const DeviceLock &);

private:
  class BatchBuffer;

  Result<> need_buffers();
  bool is_large(std::size_t bytes) const {
    return bytes >= LargeCopies::smallest && !device_.is_plain() && device_.backend().is_gpu();
  }
  Result<QueuePool::Queue *> queue_for(DeviceLock &lock, std::size_t bytes);
  /// False if the piece has not been read ahead, or the device may have changed it since.
  bool serve_from_read_ahead(const DeviceLock &, const Download &piece, const Region *region) const;
  Result<> upload_batch(std::span<const Upload> pieces, Region *region);
  /// Takes pieces in order of their addresses on the device, and gives how many it has copied.
  Result<std::size_t> download_batch(std::span<const Download> pieces, const Region *region);

  DeviceContext &device_;
  QueuePool &queues_;
  Allocator &allocator_;
  LargeCopies large_;
  bool pinning_was_tried_ = false;
  Staging staging_;
  std::byte *read_ahead_buffer_ = nullptr;
  /// The pinned buffers for small downloads that no thread is using.
  std::vector<std::byte *> readback_buffers_;
  /// Pinned memory for one batch. Null while a thread is using it.
  std::byte *batch_buffer_ = nullptr;
  Ticket last_write_ = 0;
};

} // namespace gangway
