#include "simulator/cuda/context.hpp"

#include "simulator/engine/note.hpp"

#include <algorithm>
#include <utility>

namespace gangway::simulator::cuda {

std::shared_ptr<Queue> Context::create_queue(bool blocking) {
  // A destroyed stream's work still runs, and others still follow it.
  queues_.remove_if(
      [&](const auto &queue) { return queue->destroyed && scheduler_.finished(queue->last); });
  return queues_.emplace_back(
      std::make_shared<Queue>(blocking, ++queues_made_ % hardware_queues_.size()));
}

std::shared_ptr<Queue> Context::this_threads_queue() {
  std::shared_ptr<Queue> &queue = per_thread_queues_[std::this_thread::get_id()];
  if (queue == nullptr)
    queue = create_queue(true);
  return queue;
}

void Context::take_place_in_hardware(const Queue &queue, std::vector<Ticket> &after) {
  HardwareQueue &hardware = hardware_queues_[queue.hardware_queue];
  const auto is_finished = [&](const Ticket &ticket) { return scheduler_.finished(ticket); };
  // The earlier waits become one operation, or the lists would grow with each change of stream.
  if (std::exchange(hardware.last_stream, &queue) != &queue &&
      !std::ranges::all_of(hardware.last_waits_for, is_finished))
    after.push_back(scheduler_.submit(hardware.last_waits_for, [] { return true; }));
  hardware.last_waits_for = after;
}

std::vector<Ticket> Context::predecessors(const Queue &queue) {
  std::vector<Ticket> tickets{queue.last};
  if (&queue != legacy_.get()) {
    if (queue.blocking)
      tickets.push_back(legacy_->last);
    return tickets;
  }
  for (const auto &other : queues_)
    if (other->blocking)
      tickets.push_back(other->last);
  return tickets;
}

std::vector<Ticket> Context::all_work() const {
  std::vector<Ticket> tickets{legacy_->last};
  for (const auto &queue : queues_)
    tickets.push_back(queue->last);
  return tickets;
}

Ticket Context::enqueue(Queue &queue, Scheduler::Step step, const Ticket &also_after,
                        Scheduler::Kind kind) {
  std::vector<Ticket> after = predecessors(queue);
  after.push_back(also_after);
  take_place_in_hardware(queue, after);
  queue.last = scheduler_.submit(
      after,
      [self = shared_from_this(), step = std::move(step)] {
        return self->error() != CUDA_SUCCESS || !step || step();
      },
      kind);
  return queue.last;
}

void Context::enqueue_callback(Queue &queue, std::function<void(CUresult)> callback) {
  queue.last = scheduler_.submit_callback(
      predecessors(queue), [self = shared_from_this(), callback = std::move(callback)] {
        self->runtime.flush_output();
        callback(self->error());
        return true;
      });
}

void Context::fail(CUresult code, std::string_view report) {
  const std::scoped_lock lock(mutex_);
  if (error() != CUDA_SUCCESS)
    return;
  // The report comes first: once the error shows, the program may end at any moment.
  if (!report.empty())
    note(report);
  error_ = code;
}

bool Context::set_limit(CUenum which, std::size_t value) {
  if ((which == CU_LIMIT_PRINTF_FIFO_SIZE && runtime.has_printed()) ||
      (which == CU_LIMIT_MALLOC_HEAP_SIZE && !runtime.set_heap_limit(value)))
    return false;
  limits_.at(which) = value;
  return true;
}

} // namespace gangway::simulator::cuda
