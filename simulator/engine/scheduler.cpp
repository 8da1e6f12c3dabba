#include "simulator/engine/scheduler.hpp"

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <thread>
#include <utility>

namespace gangway::simulator {

struct Operation {
  Scheduler::Step step;
  std::vector<Ticket> after;
  std::vector<Ticket> dependents;
  std::size_t unfinished_before = 0;
  Scheduler::Clock::time_point due;
  Scheduler::Clock::time_point finish_time;
  bool callback = false;
  bool demanded = false;
  bool awaited = false;
  bool suspended = false;
  bool set_aside = false; ///< suspended, and its step has returned
  bool finished = false;
};

namespace {

constexpr std::chrono::milliseconds longest_delay{10};

thread_local bool runs_callbacks = false;

/// The program's signal handlers must run on the program's threads.
void start_thread(const std::function<void()> &body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](sigset_t *mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restorer(&before);
  std::thread(body).detach();
}

} // namespace

Scheduler::Scheduler(std::optional<std::uint64_t> seed) {
  if (seed)
    random_.emplace(*seed);
}

bool Scheduler::in_callback() { return runs_callbacks; }

Ticket Scheduler::submit(const std::vector<Ticket> &after, Step step) {
  return enqueue(after, std::move(step), false);
}

Ticket Scheduler::submit_callback(const std::vector<Ticket> &after, Step step) {
  return enqueue(after, std::move(step), true);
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

Ticket Scheduler::enqueue(const std::vector<Ticket> &after, Step step, bool callback) {
  const std::scoped_lock lock(mutex_);
  Worker &worker = callback ? callbacks_ : device_;
  if (!worker.started) {
    start_thread([this, &worker] { work(worker); });
    worker.started = true;
  }
  auto ticket = std::make_shared<Operation>();
  ticket->step = std::move(step);
  ticket->callback = callback;
  ticket->due = Clock::now() + choose_delay();
  for (const Ticket &earlier : after)
    if (earlier && !earlier->finished) {
      ticket->after.push_back(earlier);
      earlier->dependents.push_back(ticket);
    }
  ticket->unfinished_before = ticket->after.size();
  if (ticket->after.empty())
    make_ready(ticket);
  if (callback)
    demand(ticket);
  return ticket;
}

void Scheduler::make_ready(const Ticket &ticket) {
  Worker &worker = ticket->callback ? callbacks_ : device_;
  // Newest first: where nothing orders two operations, the later one overtakes.
  worker.ready.push_front(ticket);
  if (ticket->due < worker.asleep_until)
    worker.wake.notify_one();
}

void Scheduler::demand(const Ticket &ticket) {
  std::vector<Operation *> open{ticket.get()};
  while (!open.empty()) {
    Operation *operation = open.back();
    open.pop_back();
    if (operation->demanded || operation->finished)
      continue;
    operation->demanded = true;
    operation->due = Clock::time_point::min();
    if (operation->unfinished_before == 0)
      (operation->callback ? callbacks_ : device_).wake.notify_one();
    for (const Ticket &earlier : operation->after)
      open.push_back(earlier.get());
  }
}

void Scheduler::suspend(const Ticket &ticket) {
  const std::scoped_lock lock(mutex_);
  ticket->suspended = true;
}

void Scheduler::resume(const Ticket &ticket) {
  const std::scoped_lock lock(mutex_);
  ticket->suspended = false;
  if (std::exchange(ticket->set_aside, false))
    make_ready(ticket);
}

bool Scheduler::query(const Ticket &ticket) {
  const std::scoped_lock lock(mutex_);
  if (!ticket || ticket->finished)
    return true;
  demand(ticket);
  return false;
}

void Scheduler::wait(const Ticket &ticket) {
  if (!ticket)
    return;
  std::unique_lock lock(mutex_);
  demand(ticket);
  ticket->awaited = true;
  progress_.wait(lock, [&] { return ticket->finished; });
}

bool Scheduler::finished(const Ticket &ticket) {
  const std::scoped_lock lock(mutex_);
  return !ticket || ticket->finished;
}

Scheduler::Clock::time_point Scheduler::finish_time(const Ticket &ticket) {
  const std::scoped_lock lock(mutex_);
  return ticket->finish_time;
}

Ticket Scheduler::next_due(Worker &worker, std::unique_lock<std::mutex> &lock) {
  for (;;) {
    if (random_)
      std::ranges::shuffle(worker.ready, *random_);
    const Clock::time_point now = Clock::now();
    Clock::time_point earliest = Clock::time_point::max();
    for (auto entry = worker.ready.begin(); entry != worker.ready.end(); ++entry) {
      if ((*entry)->due <= now) {
        Ticket ticket = std::move(*entry);
        worker.ready.erase(entry);
        return ticket;
      }
      earliest = std::min(earliest, (*entry)->due);
    }
    worker.asleep_until = earliest;
    if (worker.ready.empty())
      worker.wake.wait(lock);
    else
      worker.wake.wait_until(lock, earliest);
    worker.asleep_until = Clock::time_point::min();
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
  if (operation.awaited)
    progress_.notify_all();
}

void Scheduler::work(Worker &worker) {
  // A new thread inherits its creator's rounding mode and flush-to-zero flags.
  std::fesetenv(FE_DFL_ENV);
  runs_callbacks = &worker == &callbacks_;
  std::unique_lock lock(mutex_);
  for (;;) {
    const Ticket ticket = next_due(worker, lock);
    lock.unlock();
    const bool complete = ticket->step();
    if (complete)
      ticket->step = nullptr;
    lock.lock();
    if (complete)
      finish(*ticket);
    else if (ticket->suspended)
      ticket->set_aside = true;
    else
      worker.ready.push_back(ticket);
  }
}

} // namespace gangway::simulator
