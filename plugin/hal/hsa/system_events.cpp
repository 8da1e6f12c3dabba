#include "plugin/hal/hsa/system_events.hpp"

#include <fmt/core.h>

namespace gangway::hsa {
namespace {

struct Watchers {
  std::mutex mutex;
  std::vector<Queue *> queues;
  /// Apart from `mutex`: the runtime may hold a lock of its own both here and around a handler.
  std::mutex registration_mutex;
  bool is_registered = false;
};

/// Never destroyed: a handler can't be removed.
Watchers &watchers() {
  static Watchers *const instance = std::make_unique<Watchers>().release();
  return *instance;
}

std::string_view reason_in(std::uint32_t mask) {
  if ((mask & (HSA_AMD_MEMORY_FAULT_DRAMECC | HSA_AMD_MEMORY_FAULT_SRAMECC)) != 0)
    return "the memory has an ECC error";
  if ((mask & HSA_AMD_MEMORY_FAULT_HANG) != 0)
    return "the GPU hung and was reset";
  if ((mask & HSA_AMD_MEMORY_FAULT_READ_ONLY) != 0)
    return "the page is read-only";
  if ((mask & HSA_AMD_MEMORY_FAULT_NX) != 0)
    return "the page holds no code";
  return "the page is not mapped for the GPU";
}

Failure failure_for(const hsa_amd_event_t &event) {
  Failure failure =
      Failure::found(Cause::kernel_fault, "the GPU was reset after a hang or an ECC error",
                     "look for amdgpu's errors in `dmesg`, and have the GPU checked");
  if (event.event_type == HSA_AMD_GPU_MEMORY_FAULT_EVENT) {
    failure =
        Failure::from_code(Vendor::hsa, HSA_STATUS_ERROR_MEMORY_FAULT, "the system event handler");
    failure.detail = fmt::format("at address {:#x}: {}", event.memory_fault.virtual_address,
                                 reason_in(event.memory_fault.fault_reason_mask));
  }
  failure.step = Step::event;
  return failure;
}

/// The runtime aborts the process unless a handler returns success. The owner of a foreign kernel
/// relies on that, so only a GPU on which we have work gets it.
hsa_status_t on_system_event(const hsa_amd_event_t *event, void *) noexcept {
  if (event->event_type != HSA_AMD_GPU_MEMORY_FAULT_EVENT &&
      static_cast<int>(event->event_type) != hardware_exception_event)
    return HSA_STATUS_ERROR;
  bool is_ours = false;
  const std::scoped_lock lock(watchers().mutex);
  for (Queue *queue : watchers().queues) {
    // Both kinds of event start with the agent.
    const bool is_there = queue->agent().handle == event->memory_fault.agent.handle;
    is_ours = is_ours || (is_there && queue->is_busy());
    // The kernel driver stops only this GPU's queues. But the runtime reports one memory fault in a
    // process's life, so a wait on another GPU would never end after a second. Those queues fail
    // too, but are not woken, so that the report comes from the thread that can name the region.
    Failure failure = failure_for(*event);
    if (!is_there) {
      failure.cause = Cause::other;
      failure.detail += "\nthat was on another GPU of this process";
    }
    queue->fail(std::move(failure), is_there);
  }
  return is_ours ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}

} // namespace

Result<> watch_for_system_events(const Library &library, Queue &queue) {
  if (const std::scoped_lock lock(watchers().registration_mutex); !watchers().is_registered) {
    GANGWAY_TRY(library.hsa_amd_register_system_event_handler(on_system_event, nullptr));
    watchers().is_registered = true;
  }
  const std::scoped_lock lock(watchers().mutex);
  watchers().queues.push_back(&queue);
  return {};
}

void forget(const Queue &queue) {
  const std::scoped_lock lock(watchers().mutex);
  std::erase(watchers().queues, &queue);
}

} // namespace gangway::hsa
