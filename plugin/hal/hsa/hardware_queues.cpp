#include "plugin/hal/hsa/hardware_queues.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <thread>
#include <utility>

namespace gangway::hsa {

Failure HardwareQueue::failure() const {
  Failure failure = Failure::from_code(Vendor::hsa, error(), "the queue's error callback");
  // Whatever the code means elsewhere, here the kernel is lost, and the queue with it.
  failure.cause = Cause::kernel_fault;
  failure.step = Step::event;
  return failure;
}

Result<> HardwareQueue::publish(std::span<const hsa_kernel_dispatch_packet_t> packets) {
  const std::uint64_t first = library_.hsa_queue_add_write_index_relaxed(queue_, packets.size());
  const std::uint64_t last = first + packets.size() - 1;
  while (last - library_.hsa_queue_load_read_index_scacquire(queue_) >= queue_->size) {
    if (error() != HSA_STATUS_SUCCESS)
      return std::unexpected(failure());
    std::this_thread::yield();
  }
  std::uint64_t index = first;
  for (const hsa_kernel_dispatch_packet_t &packet : packets) {
    // The packet processor may read a slot as soon as its first word is valid, so that goes last.
    const auto words = std::bit_cast<std::array<std::uint32_t, sizeof packet / 4>>(packet);
    auto *slot =
        static_cast<std::uint32_t *>(queue_->base_address) + index++ % queue_->size * words.size();
    std::copy(words.begin() + 1, words.end(), slot + 1);
    std::atomic_ref(*slot).store(words[0], std::memory_order_release);
  }
  library_.hsa_signal_store_screlease(queue_->doorbell_signal,
                                      static_cast<hsa_signal_value_t>(last));
  return {};
}

Result<HardwareQueue *> HardwareQueues::add_to(std::list<HardwareQueue> &queues) {
  const auto smallest = GANGWAY_TRY(
      ask<std::uint32_t>(library_.hsa_agent_get_info, agent_, HSA_AGENT_INFO_QUEUE_MIN_SIZE));
  const auto on_error = [](hsa_status_t code, hsa_queue_t *, void *queue) noexcept {
    hsa_status_t none = HSA_STATUS_SUCCESS;
    static_cast<HardwareQueue *>(queue)->error_.compare_exchange_strong(none, code);
  };
  HardwareQueue &queue = queues.emplace_back(library_);
  // UINT32_MAX leaves the segments' sizes to each packet.
  Result<> created =
      library_.hsa_queue_create(agent_, std::max(smallest, 64U), HSA_QUEUE_TYPE_MULTI, on_error,
                                &queue, UINT32_MAX, UINT32_MAX, &queue.queue_);
  if (created)
    return &queue;
  queues.pop_back();
  return std::unexpected(std::move(created.error()));
}

Result<> HardwareQueues::open() {
  const std::scoped_lock lock(mutex_);
  GANGWAY_TRY(add_to(for_kernels_));
  return {};
}

Result<> HardwareQueues::close() {
  const std::scoped_lock lock(mutex_);
  for (std::list<HardwareQueue> *queues : {&for_kernels_, &for_program_})
    for (const HardwareQueue &queue : *queues)
      GANGWAY_TRY(library_.hsa_queue_destroy(queue.queue_));
  return {};
}

Result<HardwareQueue *> HardwareQueues::borrow(bool is_timed) {
  const std::scoped_lock lock(mutex_);
  HardwareQueue *chosen = &*std::ranges::min_element(
      for_kernels_, {}, [](const HardwareQueue &queue) { return queue.kernels_.load(); });
  if (chosen->kernels_ != 0 && for_kernels_.size() < limit_) {
    Result<HardwareQueue *> added = add_to(for_kernels_);
    if (added)
      chosen = *added;
    // The GPU has no more to give, so kernels share what there is.
    else if (added.error().code == HSA_STATUS_ERROR_OUT_OF_RESOURCES)
      limit_ = for_kernels_.size();
    else
      return added;
  }
  if (is_timed && !chosen->is_profiled_) {
    GANGWAY_TRY(library_.hsa_amd_profiling_set_profiler_enabled(chosen->queue_, 1));
    chosen->is_profiled_ = true;
  }
  ++chosen->kernels_;
  return chosen;
}

Result<HardwareQueue *> HardwareQueues::make_for_program() {
  const std::scoped_lock lock(mutex_);
  return add_to(for_program_);
}

} // namespace gangway::hsa
