// The times of dispatches and copies, which their completion signals keep.
#include "simulator/hsa/call.hpp"
#include "simulator/hsa/queue.hpp"

namespace gangway::simulator::hsa {
namespace {

template <class Times>
void read_times(Call &call, hsa_signal_t handle, Times *times) {
  const Signal &signal = *call.driver.signals.at(handle.handle);
  // ROCr would give whatever the signal last held.
  require(signal.times.has_value(), HSA_STATUS_ERROR,
          "the signal has not been completed by work that was profiled");
  const auto ticks = [](Scheduler::Clock::time_point time) -> std::uint64_t {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
  };
  if (const auto &span = signal.times)
    out(times) = {ticks(span->first), ticks(span->second)};
}

} // namespace

extern "C" {

hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t *queue, int enable) {
  return serve(Entry::hsa_amd_profiling_set_profiler_enabled, [&](Call &call) {
    require(call.driver.queues.contains(queue), HSA_STATUS_ERROR_INVALID_QUEUE);
    call.driver.queues.at(queue)->is_profiled = enable != 0;
  });
}

hsa_status_t hsa_amd_profiling_async_copy_enable(bool enable) {
  return serve(Entry::hsa_amd_profiling_async_copy_enable,
               [&](Call &call) { call.driver.profiles_copies = enable; });
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t *time) {
  return serve(Entry::hsa_amd_profiling_get_dispatch_time, [&](Call &call) {
    require(call.agent(agent).is_gpu(), HSA_STATUS_ERROR_INVALID_AGENT);
    read_times(call, signal, time);
  });
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                   hsa_amd_profiling_async_copy_time_t *time) {
  return serve(Entry::hsa_amd_profiling_get_async_copy_time,
               [&](Call &call) { read_times(call, signal, time); });
}

} // extern "C"
} // namespace gangway::simulator::hsa
