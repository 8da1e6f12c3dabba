// A Device's queues and copies.
//
// Only lingering uploads need an order between queues: all other work is finished when its call
// returns. They all lie in the front queue, so later work either joins that queue or waits for it.
//
// Where the first queue is the vendor's default stream, it takes all copies and each kernel that is
// expected to be alone. Any other kernel goes to another queue, behind an event in the first.
#include "plugin/device/device.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace gangway {

Result<> Device::wait(QueueHandle queue, Wait kind) {
  if (kind == Wait::asleep) [[unlikely]] {
    Result<> slept = errors_.attempt({.step = Step::wait, .optional = true},
                                    [&] { return backend_->wait_asleep(queue); });
    if (slept || slept.error().verdict != Verdict::proceed)
      return slept;
  }
  Result<> result = kind == Wait::device ? backend_->wait_for_device(queue) : backend_->wait(queue);
  if (!result) [[unlikely]]
    errors_.rule(result.error(), {.step = Step::wait});
  return result;
}

template <class Work>
Result<> Device::wait_in(Lock &lock, Queue &queue, Work work) {
  const Ticket uploads = queue.last_lingering_upload;
  std::byte *const landing = std::exchange(queue.landing, nullptr);
  ++queue.waiters;
  lock.unlock();
  Result<> result = work(queue.handle, landing);
  lock.lock();
  --queue.waiters;
  if (landing != nullptr)
    queue.landing = landing;
  if (result)
    finished_ = std::max(finished_, uploads);
  return result;
}

template <class AddWork>
Result<> Device::finish(Lock &lock, Queue &queue, AddWork add_work) {
  return wait_in(lock, queue, [&](QueueHandle handle, std::byte *) -> Result<> {
    GANGWAY_TRY(add_work(handle));
    return wait(handle);
  });
}

Result<> Device::finish_lingering_uploads(Lock &lock) {
  if (!has_lingering_uploads())
    return {};
  return finish(lock, *front_, [](QueueHandle) { return Result<>{}; });
}

Result<> Device::await_uploads(std::span<const void *const> addresses) {
  const auto is_awaited = [&](const void *address) {
    return pool_.last_upload(DevicePointer{reinterpret_cast<std::uint64_t>(address)}) > finished_;
  };
  if (const Lock lock(mutex_);
      !has_lingering_uploads() || std::ranges::none_of(addresses, is_awaited)) [[likely]]
    return {};
  const auto wait_for_them = [&] {
    Lock lock(mutex_);
    gate_.announce();
    return finish_lingering_uploads(lock);
  };
  return attached({.step = Step::copy}, wait_for_them, Attachment::temporary);
}

/// The front queue, if no other can be had.
Result<Device::Queue *> Device::queue_without_kernel(const Queue *other_than) {
  for (Queue &queue : queues_)
    if (queue.is_idle() && &queue != other_than)
      return &queue;
  if (!can_open_queue_ || queues_.size() == all_queues_.size())
    return front_;
  Result<QueueHandle> handle = errors_.attempt({.step = Step::launch, .optional = true},
                                              [&] { return backend_->open_queue(); });
  if (handle) {
    queues_ = std::span(all_queues_).first(queues_.size() + 1);
    queues_.back().handle = *handle;
    return &queues_.back();
  }
  can_open_queue_ = false;
  GANGWAY_TRY(unless_ignored(std::unexpected(std::move(handle.error()))));
  return front_;
}

Result<Device::Queue *> Device::queue_for_copy() {
  if (gate_.inside().empty()) [[likely]]
    return front_;
  gate_.announce();
  if (front_->kernels != 0 && !has_lingering_uploads() && !implicit_order_.uses_default_stream)
    front_ = GANGWAY_TRY(queue_without_kernel(front_));
  return front_;
}

/// A kernel that joins its uploads in their queue saves a wait, but then other work can't tell that
/// they have arrived until the kernel has ended. So only a kernel that is usually alone does that.
Result<Device::Queue *> Device::queue_for_kernel(Lock &lock, const LaunchGate::PendingLaunch &pending) {
  if (!pending.had_company && !pending.in_background &&
      (plain_ || (pending.kernel->company_credit == 0 && !front_->has_waiters()))) [[likely]]
    return front_;
  if (implicit_order_.uses_default_stream)
    return queue_without_kernel(front_);
  GANGWAY_TRY(finish_lingering_uploads(lock));
  // What lingers now is other threads', and came later than this region.
  if (front_->is_idle() && !has_lingering_uploads())
    return front_;
  return queue_without_kernel(front_);
}

/// Such a kernel needs a second queue even on the plain path, and must not join uploads in theirs.
Result<> Device::make_way_for_copies(LaunchGate::PendingLaunch &pending) {
  pending.had_company = can_open_queue_ = true;
  if (queues_.size() == 1 && GANGWAY_TRY(queue_without_kernel(front_)) == front_)
    return refuse(Step::launch, "it needs a second queue, and the driver gives none",
                  "look for other users of the GPU");
  return {};
}

Result<> Device::upload(DevicePointer to, const void *from, std::size_t bytes) {
  if (bytes == 0)
    return {};
  return attached({.step = Step::copy}, [&]() -> Result<> {
    // Outside a region the upload is waited for, and the driver's own staging does as well as ours.
    bool may_stage = !plain_ && bytes <= Staging::largest_upload && is_preparing_region();
    // A library's stream may have yet to write a pinned source, and the default stream follows it.
    if (may_stage && implicit_order_.uses_default_stream)
      may_stage = GANGWAY_TRY(backend_->is_pageable(from));
    Lock lock(mutex_);
    GANGWAY_TRY(check_range(to, bytes));
    Queue &queue = *GANGWAY_TRY(queue_for_copy());
    ++last_write_;
    if (may_stage) {
      GANGWAY_TRY(need_buffers());
      if (std::byte *room = staging_.take(bytes, last_write_, finished_)) {
        pool_.last_upload(to) = queue.last_lingering_upload = last_lingering_upload_ = last_write_;
        return backend_->queue_upload(queue.handle, to, std::memcpy(room, from, bytes), bytes);
      }
    }
    return finish(lock, queue, [&](QueueHandle handle) {
      return backend_->queue_upload(handle, to, from, bytes);
    });
  });
}

Result<> Device::download(void *to, DevicePointer from, std::size_t bytes) {
  if (bytes == 0)
    return {};
  if (const Region &region = this_threads_region();
      is_finishing_region() && region.block.holds(from, bytes)) {
    region.kernel->read_ahead_credit.store(2, std::memory_order_relaxed);
    if (const Lock lock(mutex_); region.copy_follows == last_write_) {
      std::memcpy(to, read_ahead_buffer_ + (address_of(from) - address_of(region.block.start)),
                  bytes);
      return {};
    }
  }
  return attached({.step = Step::copy}, [&]() -> Result<> {
    Lock lock(mutex_);
    GANGWAY_TRY(check_range(from, bytes));
    GANGWAY_TRY(need_buffers());
    Queue &queue = *GANGWAY_TRY(queue_for_copy());
    return wait_in(lock, queue, [&](QueueHandle handle, std::byte *landing) {
      // A copy to pageable memory would be a wait of its own.
      const bool lands = landing != nullptr && bytes <= largest_read_ahead;
      Result<> queued = backend_->queue_download(handle, lands ? landing : to, from, bytes);
      if (!queued) [[unlikely]]
        return queued;
      Result<> arrived = wait(handle);
      if (arrived && lands)
        std::memcpy(to, landing, bytes);
      return arrived;
    });
  });
}

Result<> Device::copy(DevicePointer to, DevicePointer from, std::size_t bytes,
                      Attachment attachment) {
  if (bytes == 0)
    return {};
  const auto copy_and_wait = [&]() -> Result<> {
    Lock lock(mutex_);
    GANGWAY_TRY(check_range(to, bytes));
    GANGWAY_TRY(check_range(from, bytes));
    // HSA forbids ranges that overlap.
    if (to == from)
      return {};
    ++last_write_;
    return finish(lock, *GANGWAY_TRY(queue_for_copy()), [&](QueueHandle handle) {
      return backend_->queue_copy(handle, to, from, bytes);
    });
  };
  return attached({.step = Step::copy}, copy_and_wait, attachment);
}

Result<> Device::admit_outside_work(std::span<const DeviceRange> touched) {
  Lock lock(mutex_);
  for (const DeviceRange &range : touched)
    GANGWAY_TRY(check_range(range.start, range.size));
  ++last_write_;
  return finish_lingering_uploads(lock);
}

Result<bool> Device::copy_rect(const RectCopy &rect) {
  if (rect.row_bytes == 0 || rect.rows == 0 || rect.planes == 0)
    return true;
  const auto extent = [&](const RectCopy::End &end) {
    const std::size_t last_row = (rect.planes - 1) * end.rows_per_plane + rect.rows - 1;
    return end.is_on_device
               ? DeviceRange{DevicePointer{end.start}, last_row * end.pitch + rect.row_bytes}
               : DeviceRange{};
  };
  return on_backend(Step::copy, [&](Backend &backend) -> Result<bool> {
    GANGWAY_TRY(admit_outside_work(std::array{extent(rect.to), extent(rect.from)}));
    Result<bool> copied = backend.copy_rect(rect);
    // A block that was read ahead meanwhile may lack it.
    const Lock lock(mutex_);
    ++last_write_;
    return copied;
  });
}

Result<> Device::fill(DevicePointer to, unsigned char value, std::size_t bytes) {
  if (bytes == 0)
    return {};
  return attached({.step = Step::copy}, [&]() -> Result<> {
    Lock lock(mutex_);
    GANGWAY_TRY(check_range(to, bytes));
    ++last_write_;
    return finish(lock, *GANGWAY_TRY(queue_for_copy()), [&](QueueHandle handle) {
      return backend_->queue_fill(handle, to, value, bytes);
    });
  });
}

} // namespace gangway
