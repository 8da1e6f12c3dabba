// Streams, events and host callbacks.
#include "simulator/cuda/call.hpp"

#include <algorithm>

namespace gangway::simulator::cuda {
namespace {

/// An idle blocking stream is not held up by the legacy stream, but the reverse is so.
std::vector<Ticket> work_of(const Stream &stream) {
  if (stream.queue == stream.context->legacy_queue())
    return stream.context->predecessors(*stream.queue);
  return {stream.queue->last};
}

} // namespace

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return serve(Entry::cuStreamCreate, [&](Call &call) {
    const std::shared_ptr<Context> context = call.context();
    require(stream != nullptr && flags <= CU_STREAM_NON_BLOCKING);
    *stream = call.driver.streams.add({context, context->create_queue(flags == CU_STREAM_DEFAULT)});
  });
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) {
  return serve(Entry::cuStreamGetFlags, [&](Call &call) {
    out(flags) = call.stream(stream).queue->blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
  });
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return serve(Entry::cuStreamDestroy_v2, [&](Call &call) {
    call.driver.streams.at(stream).queue->destroyed = true;
    call.driver.streams.remove(stream);
  });
}

CUresult cuStreamQuery(CUstream stream) {
  return serve(Entry::cuStreamQuery, [&](Call &call) {
    const Stream state = call.stream(stream);
    call.poll(*state.context, work_of(state));
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return serve(Entry::cuStreamSynchronize, [&](Call &call) {
    const Stream state = call.stream(stream);
    call.wait(*state.context, work_of(state));
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return serve(Entry::cuStreamWaitEvent, [&](Call &call) {
    require(flags == 0);
    const Stream state = call.healthy_stream(stream);
    state.context->enqueue(*state.queue, nullptr, call.driver.events.at(event).recorded);
  });
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data,
                             unsigned flags) {
  return serve(Entry::cuStreamAddCallback, [&](Call &call) {
    require(callback != nullptr && flags == 0);
    const Stream state = call.healthy_stream(stream);
    state.context->enqueue_callback(*state.queue,
                                    [=](CUresult status) { callback(stream, status, data); });
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  return serve(Entry::cuLaunchHostFunc, [&](Call &call) {
    require(function != nullptr);
    const Stream state = call.healthy_stream(stream);
    state.context->enqueue_callback(*state.queue, [=](CUresult status) {
      if (status == CUDA_SUCCESS)
        function(data);
    });
  });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return serve(Entry::cuEventCreate, [&](Call &call) {
    require(event != nullptr && flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
    *event = call.driver.events.add({call.context(), (flags & CU_EVENT_DISABLE_TIMING) == 0});
  });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return serve(Entry::cuEventDestroy_v2, [&](Call &call) {
    call.driver.events.at(event);
    call.driver.events.remove(event);
  });
}

/// Clang's runtime binds only the older name, which has the same signature.
extern "C" [[gnu::visibility("default"),
             gnu::alias("cuEventDestroy_v2")]] decltype(cuEventDestroy_v2) cuEventDestroy;

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return serve(Entry::cuEventRecord, [&](Call &call) {
    const Stream state = call.healthy_stream(stream);
    Event &marker = call.driver.events.at(event);
    require(marker.context == state.context, CUDA_ERROR_INVALID_HANDLE);
    Scheduler &scheduler = call.driver.scheduler;
    const bool is_idle =
        std::ranges::all_of(state.context->predecessors(*state.queue),
                            [&](const Ticket &ticket) { return scheduler.finished(ticket); });
    marker.recorded = state.context->enqueue(*state.queue, nullptr);
    marker.reached = is_idle ? std::optional(Scheduler::Clock::now()) : std::nullopt;
  });
}

CUresult cuEventQuery(CUevent event) {
  return serve(Entry::cuEventQuery, [&](Call &call) {
    const Event &marker = call.driver.events.at(event);
    call.poll(*marker.context, {marker.recorded});
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return serve(Entry::cuEventSynchronize, [&](Call &call) {
    const Event marker = call.driver.events.at(event);
    call.wait(*marker.context, {marker.recorded});
  });
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return serve(Entry::cuEventElapsedTime, [&](Call &call) {
    const Event &first = call.driver.events.at(start);
    const Event &last = call.driver.events.at(end);
    require(first.timed && last.timed && first.recorded && last.recorded &&
                first.context == last.context,
            CUDA_ERROR_INVALID_HANDLE);
    call.poll(*first.context, {first.recorded, last.recorded});
    if (call.result != CUDA_SUCCESS)
      return;
    Scheduler &scheduler = call.driver.scheduler;
    const auto time_of = [&](const Event &event) {
      return event.reached.value_or(scheduler.finish_time(event.recorded));
    };
    out(milliseconds) =
        std::chrono::duration<float, std::milli>(time_of(last) - time_of(first)).count();
  });
}

/// The name that CUDA 13's header gives it. Older headers lack it, so it is not in the list.
extern "C" [[gnu::visibility("default")]] CUresult
cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime(milliseconds, start, end);
}

} // namespace gangway::simulator::cuda
