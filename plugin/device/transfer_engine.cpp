#include "plugin/device/transfer_engine.hpp"

#include <cstring>
#include <utility>

namespace gangway {

Result<> TransferEngine::need_buffers() {
  if (device_.is_plain() || std::exchange(pinning_was_tried_, true))
    return {};
  constexpr std::size_t bytes = Staging::capacity + batch_capacity + largest_batch_read_ahead +
                                QueuePool::most_queues * largest_read_ahead;
  std::byte *const memory = GANGWAY_TRY(
      unless_ignored(device_.errors().attempt({.step = Step::allocate, .optional = true}, [&] {
        return device_.backend().allocate_host(bytes, HostMemory::pinned);
      })));
  if (memory == nullptr)
    return {};
  staging_ = Staging(memory);
  batch_buffer_ = memory + Staging::capacity;
  read_ahead_buffer_ = batch_buffer_ + batch_capacity;
  for (std::size_t count = 0; count < QueuePool::most_queues; ++count)
    readback_buffers_.push_back(read_ahead_buffer_ + largest_batch_read_ahead +
                                count * largest_read_ahead);
  return {};
}

Result<std::byte *> TransferEngine::read_ahead_buffer(const DeviceLock &) {
  GANGWAY_TRY(need_buffers());
  return read_ahead_buffer_;
}

Result<> TransferEngine::release_slots() {
  if (device_.backend().is_reset())
    return {};
  return unless_ignored(device_.attached(
      context_for_release(), [&] { return large_.release_slots(); }, Attachment::temporary));
}

/// While uploads are in flight all work joins their queue, and would wait for a long copy there.
Result<QueuePool::Queue *> TransferEngine::queue_for(DeviceLock &lock, std::size_t bytes) {
  if (bytes > batch_capacity && !device_.implicit_order().uses_default_stream) {
    device_.gate.announce();
    GANGWAY_TRY(queues_.finish_in_flight_uploads(lock));
  }
  return queues_.queue_for_copy();
}

Result<> TransferEngine::await_uploads(std::span<const void *const> addresses) {
  DeviceLock lock(device_.mutex);
  const auto is_awaited = [&](const void *address) {
    return allocator_.pool(lock).last_upload(on_device(address)) > queues_.finished();
  };
  if (!queues_.has_in_flight_uploads() || std::ranges::none_of(addresses, is_awaited))
    return {};
  lock.unlock();
  const auto wait_for_them = [&] {
    DeviceLock again(device_.mutex);
    device_.gate.announce();
    return queues_.finish_in_flight_uploads(again);
  };
  return device_.attached({.step = Step::copy}, wait_for_them, Attachment::temporary);
}

Result<> TransferEngine::upload(DevicePointer to, const void *from, std::size_t bytes,
                                Region *region) {
  if (bytes == 0)
    return {};
  if (precedes_kernel(region))
    region->bytes_uploaded += bytes;
  return device_.attached({.step = Step::copy}, [&]() -> Result<> {
    // Outside a region the upload is waited for, and the driver's own staging does as well as ours.
    bool may_stage =
        !device_.is_plain() && bytes <= Staging::largest_upload && precedes_kernel(region);
    // A library's stream may have yet to write a pinned source, and the default stream follows it.
    if (may_stage && device_.implicit_order().uses_default_stream)
      may_stage = GANGWAY_TRY(device_.backend().is_pageable(from));
    DeviceLock lock(device_.mutex);
    GANGWAY_TRY(allocator_.check_range(lock, to, bytes));
    QueuePool::Queue &queue = *GANGWAY_TRY(queue_for(lock, bytes));
    ++last_write_;
    if (may_stage) {
      GANGWAY_TRY(need_buffers());
      if (std::byte *room = staging_.take(bytes, last_write_, queues_.finished())) {
        allocator_.pool(lock).last_upload(to) = last_write_;
        queues_.note_in_flight(queue, last_write_);
        return device_.backend().queue_upload(queue.handle, to, std::memcpy(room, from, bytes),
                                              bytes);
      }
    }
    return queues_.finish(lock, queue, [&](QueueHandle handle) {
      return is_large(bytes) ? large_.upload(handle, to, from, bytes)
                             : device_.backend().queue_upload(handle, to, from, bytes);
    });
  });
}

bool TransferEngine::serve_from_read_ahead(const DeviceLock &, const Download &piece,
                                           const Region *region) const {
  if (region == nullptr || region->kernel == nullptr ||
      !region->results.holds(piece.from, piece.bytes))
    return false;
  region->kernel->read_ahead_credit.store(2, std::memory_order_relaxed);
  if (region->read_ahead != last_write_ || !region->part_read_ahead.holds(piece.from, piece.bytes))
    return false;
  const std::size_t offset = address_of(piece.from) - address_of(region->part_read_ahead.start);
  std::memcpy(piece.to, read_ahead_buffer_ + offset, piece.bytes);
  return true;
}

Result<> TransferEngine::download(void *to, DevicePointer from, std::size_t bytes,
                                  const Region *region) {
  if (bytes == 0)
    return {};
  Kernel *const kernel = region != nullptr ? region->kernel : nullptr;
  if (kernel != nullptr &&
      serve_from_read_ahead(DeviceLock(device_.mutex), {to, from, bytes}, region))
    return {};
  return device_.attached({.step = Step::copy}, [&]() -> Result<> {
    DeviceLock lock(device_.mutex);
    GANGWAY_TRY(allocator_.check_range(lock, from, bytes));
    GANGWAY_TRY(need_buffers());
    QueuePool::Queue &queue = *GANGWAY_TRY(queue_for(lock, bytes));
    // A copy to pageable memory would be a wait of its own.
    std::byte *buffer = nullptr;
    if (bytes <= largest_read_ahead && !readback_buffers_.empty()) {
      buffer = readback_buffers_.back();
      readback_buffers_.pop_back();
    }
    const auto queue_download = [&](QueueHandle handle) {
      if (is_large(bytes))
        return large_.download(handle, to, from, bytes);
      return device_.backend().queue_download(handle, buffer != nullptr ? buffer : to, from, bytes);
    };
    GANGWAY_TRY(queues_.finish(lock, queue, queue_download, [&] {
      if (buffer != nullptr)
        std::memcpy(to, buffer, bytes);
      if (kernel != nullptr)
        device_.count_region_bytes(*kernel, profile::Direction::down, bytes);
    }));
    if (buffer != nullptr)
      readback_buffers_.push_back(buffer);
    return {};
  });
}

Result<> TransferEngine::copy(DevicePointer to, DevicePointer from, std::size_t bytes,
                              Attachment attachment) {
  if (bytes == 0)
    return {};
  const auto copy_and_wait = [&]() -> Result<> {
    DeviceLock lock(device_.mutex);
    GANGWAY_TRY(allocator_.check_range(lock, to, bytes));
    GANGWAY_TRY(allocator_.check_range(lock, from, bytes));
    // HSA forbids ranges that overlap.
    if (to == from)
      return {};
    ++last_write_;
    return queues_.finish(lock, *GANGWAY_TRY(queues_.queue_for_copy()), [&](QueueHandle handle) {
      return device_.backend().queue_copy(handle, to, from, bytes);
    });
  };
  return device_.attached({.step = Step::copy}, copy_and_wait, attachment);
}

Result<> TransferEngine::admit_outside_work(std::span<const DeviceRange> touched) {
  DeviceLock lock(device_.mutex);
  for (const DeviceRange &range : touched)
    GANGWAY_TRY(allocator_.check_range(lock, range.start, range.size));
  ++last_write_;
  return queues_.finish_in_flight_uploads(lock);
}

Result<bool> TransferEngine::copy_rect(const RectCopy &rect) {
  if (rect.row_bytes == 0 || rect.rows == 0 || rect.planes == 0)
    return true;
  const auto extent = [&](const RectCopy::End &end) {
    const std::size_t last_row = (rect.planes - 1) * end.rows_per_plane + rect.rows - 1;
    return end.is_on_device
               ? DeviceRange{DevicePointer{end.start}, last_row * end.pitch + rect.row_bytes}
               : DeviceRange{};
  };
  return device_.on_backend(Step::copy, [&](Backend &backend) -> Result<bool> {
    GANGWAY_TRY(admit_outside_work(std::array{extent(rect.to), extent(rect.from)}));
    Result<bool> copied = backend.copy_rect(rect);
    // A block that was read ahead meanwhile may lack it.
    const DeviceLock lock(device_.mutex);
    ++last_write_;
    return copied;
  });
}

Result<> TransferEngine::fill(DevicePointer to, unsigned char value, std::size_t bytes) {
  if (bytes == 0)
    return {};
  return device_.attached({.step = Step::copy}, [&]() -> Result<> {
    DeviceLock lock(device_.mutex);
    GANGWAY_TRY(allocator_.check_range(lock, to, bytes));
    ++last_write_;
    return queues_.finish(lock, *GANGWAY_TRY(queues_.queue_for_copy()), [&](QueueHandle handle) {
      return device_.backend().queue_fill(handle, to, value, bytes);
    });
  });
}

} // namespace gangway
