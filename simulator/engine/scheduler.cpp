#include "simulator/engine/scheduler.hpp"

#include "simulator/engine/driver_thread.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <utility>

namespace gangway::simulator {

struct Operation {
  Scheduler::Step step;
  Scheduler::Kind kind = Scheduler::Kind::transfer;
  std::vector<Ticket> after;
  std::vector<Ticket> dependents;
  std::size_t unfinished_before = 0;
  Scheduler::Clock::time_point due;
  Scheduler::Clock::time_point finish_time;
  std::condition_variable finishing;
  bool leads_to_kernel = false; ///< it is a kernel, or one follows it
  bool demanded = false;
  bool suspended = false;
  bool set_aside = false; ///< suspended, and its step has returned
  bool finished = false;
};

namespace {

using TimePoint = Scheduler::Clock::time_point;

constexpr std::chrono::milliseconds longest_delay{10};
/// A program's thread takes no more steps than this in one call, whatever others queue meanwhile.
constexpr int most_borrowed_steps = 64;

/// Sets the mark of an operation and of all unfinished work before it, and visits each that lacked
/// it.
template <class Visit>
void mark_backwards(Operation &last, bool Operation::*mark, Visit visit) {
  std::vector<Operation *> open{&last};
  while (!open.empty()) {
    Operation &operation = *open.back();
    open.pop_back();
    if (operation.finished || std::exchange(operation.*mark, true))
      continue;
    visit(operation);
    for (const Ticket &earlier : operation.after)
      open.push_back(earlier.get());
  }
}

bool is_finished(const Ticket &ticket) { return !ticket || ticket->finished; }

} // namespace

Scheduler::Scheduler(const Settings &settings) : starts_at_once_(settings.kernel_time.has_value()) {
  if (settings.schedule_seed)
    random_.emplace(*settings.schedule_seed);
}

Scheduler::Worker &Scheduler::worker_for(const Operation &operation) {
  return operation.kind == Kind::callback ? callbacks_ : device_;
}

Scheduler::Clock::duration Scheduler::choose_delay() {
  if (!random_)
    return longest_delay;
  switch ((*random_)() % 3) {
  case 0: return {};
  case 1: return std::chrono::microseconds((*random_)() % 200);
  default: return longest_delay;
  }
}

Ticket Scheduler::submit(const std::vector<Ticket> &after, Step step, Kind kind) {
  auto ticket = std::make_shared<Operation>();
  ticket->step = std::move(step);
  // A kernel that is skipped is only a pause.
  ticket->kind = kind == Kind::kernel && starts_at_once_ ? Kind::transfer : kind;
  const std::scoped_lock lock(mutex_);
  Worker &worker = worker_for(*ticket);
  if (!worker.started) {
    start_driver_thread([this, &worker] { work(worker); });
    worker.started = true;
  }
  ticket->demanded = starts_at_once_;
  ticket->due = starts_at_once_ ? TimePoint::min() : Clock::now() + choose_delay();
  for (const Ticket &earlier : after)
    if (!is_finished(earlier)) {
      ticket->after.push_back(earlier);
      earlier->dependents.push_back(ticket);
    }
  ticket->unfinished_before = ticket->after.size();
  if (ticket->after.empty())
    make_ready(ticket);
  if (ticket->kind == Kind::kernel)
    mark_backwards(*ticket, &Operation::leads_to_kernel, [](Operation &) {});
  if (kind == Kind::callback) {
    demand(ticket);
    hand_over(device_);
    hand_over(callbacks_);
  } else if (ticket->after.empty() && !starts_at_once_) {
    set_alarm(device_, ticket->due);
  }
  return ticket;
}

void Scheduler::make_ready(const Ticket &ticket) {
  // Newest first: where nothing orders two operations, the later one overtakes.
  worker_for(*ticket).ready.push_front(ticket);
}

void Scheduler::demand(const Ticket &ticket) {
  if (!is_finished(ticket) && !ticket->demanded)
    mark_backwards(*ticket, &Operation::demanded,
                   [](Operation &operation) { operation.due = TimePoint::min(); });
}

/// Kernels that nothing keeps apart must meet, or a runtime that wrongly overlaps them would pass.
void Scheduler::start_other_kernels() {
  for (const Ticket &ticket : device_.ready)
    if (ticket->leads_to_kernel)
      demand(ticket);
}

/// An alarm stays set when another thread does the work, so that a run of short waits wakes the
/// worker's thread only now and then.
void Scheduler::set_alarm(Worker &worker, Clock::time_point time) {
  if (worker.busy || time >= worker.alarm)
    return;
  worker.alarm = time;
  worker.wake.notify_one();
}

/// Leaves the work that is ready to the worker's own thread.
void Scheduler::hand_over(Worker &worker) {
  if (!worker.busy && !worker.ready.empty())
    set_alarm(worker, std::ranges::min(worker.ready, {}, &Operation::due)->due);
}

void Scheduler::suspend(const Ticket &ticket) {
  const std::scoped_lock lock(mutex_);
  ticket->suspended = true;
}

void Scheduler::resume(const Ticket &ticket) {
  const std::scoped_lock lock(mutex_);
  ticket->suspended = false;
  if (std::exchange(ticket->set_aside, false)) {
    make_ready(ticket);
    set_alarm(worker_for(*ticket), ticket->due);
  }
}

bool Scheduler::query(const Ticket &ticket) {
  const std::scoped_lock lock(mutex_);
  if (is_finished(ticket))
    return true;
  demand(ticket);
  hand_over(device_);
  return false;
}

void Scheduler::wait(std::span<const Ticket> tickets) {
  Lock lock(mutex_);
  for (const Ticket &ticket : tickets)
    demand(ticket);
  // Waking the device's thread and being woken by it takes far longer than a small copy.
  run_due_transfers(lock, [&] { return std::ranges::all_of(tickets, is_finished); });
  for (const Ticket &ticket : tickets)
    if (ticket)
      ticket->finishing.wait(lock, [&] { return ticket->finished; });
}

void Scheduler::start_new_work() {
  if (!starts_at_once_)
    return;
  Lock lock(mutex_);
  run_due_transfers(lock, [] { return false; });
}

void Scheduler::run_due_transfers(Lock &lock, const std::function<bool()> &is_done) {
  for (int steps = 0; steps < most_borrowed_steps && !is_done(); ++steps) {
    const Ticket next = take_due(device_, false);
    if (!next)
      break;
    take_step(device_, next, lock);
  }
  hand_over(device_);
}

bool Scheduler::finished(const Ticket &ticket) {
  const std::scoped_lock lock(mutex_);
  return is_finished(ticket);
}

Scheduler::Clock::time_point Scheduler::finish_time(const Ticket &ticket) {
  const std::scoped_lock lock(mutex_);
  return ticket->finish_time;
}

/// Takes the next operation that is due, or gives null if the caller may not take a step now.
Ticket Scheduler::take_due(Worker &worker, bool may_be_kernel) {
  if (worker.busy || worker.ready.empty())
    return nullptr;
  if (random_)
    std::ranges::shuffle(worker.ready, *random_);
  std::optional<TimePoint> now;
  const auto entry = std::ranges::find_if(worker.ready, [&](const Ticket &ticket) {
    return ticket->due == TimePoint::min() ||
           ticket->due <= (now ? *now : now.emplace(Clock::now()));
  });
  if (entry == worker.ready.end() || ((*entry)->kind == Kind::kernel && !may_be_kernel))
    return nullptr;
  Ticket ticket = std::move(*entry);
  worker.ready.erase(entry);
  return ticket;
}

void Scheduler::take_step(Worker &worker, const Ticket &ticket, Lock &lock) {
  worker.busy = true;
  lock.unlock();
  const bool complete = ticket->step();
  if (complete)
    ticket->step = nullptr;
  lock.lock();
  worker.busy = false;
  ticket->due = std::exchange(worker.end_of_pause, TimePoint::min());
  if (complete) {
    finish(*ticket);
    hand_over(&worker == &device_ ? callbacks_ : device_);
  } else if (ticket->suspended) {
    ticket->set_aside = true;
  } else {
    if (ticket->kind == Kind::kernel)
      start_other_kernels();
    worker.ready.push_back(ticket);
  }
}

void Scheduler::finish(Operation &operation) {
  operation.finished = true;
  operation.finish_time = Clock::now();
  operation.after.clear();
  for (const Ticket &later : operation.dependents)
    if (--later->unfinished_before == 0)
      make_ready(later);
  operation.dependents.clear();
  operation.finishing.notify_all();
}

void Scheduler::work(Worker &worker) {
  if (&worker == &callbacks_)
    callback_thread_ = std::this_thread::get_id();
  // By default a timer may be 50 µs late, which would be added to every skipped kernel.
  prctl(PR_SET_TIMERSLACK, 1UL);
  Lock lock(mutex_);
  for (;;) {
    while (const Ticket ticket = take_due(worker, true))
      take_step(worker, ticket, lock);
    if (worker.alarm <= Clock::now())
      worker.alarm = TimePoint::max();
    hand_over(worker);
    if (worker.alarm == TimePoint::max())
      worker.wake.wait(lock);
    else if (const TimePoint alarm = worker.alarm; alarm > Clock::now())
      worker.wake.wait_until(lock, alarm);
  }
}

} // namespace gangway::simulator
