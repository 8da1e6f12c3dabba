#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

namespace gangway::simulator {

struct Operation;
/// Names queued work. A null ticket stands for work that is already finished.
using Ticket = std::shared_ptr<Operation>;

/// Runs the queued work of all software devices, on threads of its own, in an order that only the
/// stated dependencies limit. Work starts as late as it may, so that a missing wait shows: when
/// something asks for it, or after 10 ms. With a seed, start times and order are random instead.
/// Operations that take many steps take turns. Thread-safe, and never destroyed.
class Scheduler {
public:
  using Clock = std::chrono::steady_clock;
  /// Does a bounded piece of the work, and returns true when none is left.
  using Step = std::function<bool()>;

  explicit Scheduler(std::optional<std::uint64_t> seed);

  Ticket submit(const std::vector<Ticket> &after, Step step);
  /// A host function, which may block. It and the work before it start at once.
  Ticket submit_callback(const std::vector<Ticket> &after, Step step);

  /// Called from a step that then returns false: no further step is taken until `resume`.
  void suspend(const Ticket &ticket);
  void resume(const Ticket &ticket);

  /// Starts the work if it has not finished, and does not wait.
  bool query(const Ticket &ticket);
  void wait(const Ticket &ticket);
  /// Like `query`, but starts nothing.
  bool finished(const Ticket &ticket);
  Clock::time_point finish_time(const Ticket &ticket);

  /// True inside a host function that the scheduler called.
  static bool in_callback();

private:
  struct Worker {
    std::deque<Ticket> ready;
    std::condition_variable wake;
    Clock::time_point asleep_until = Clock::time_point::min();
    bool started = false;
  };

  Ticket enqueue(const std::vector<Ticket> &after, Step step, bool callback);
  Clock::duration choose_delay();
  void make_ready(const Ticket &ticket);
  void demand(const Ticket &ticket);
  Ticket next_due(Worker &worker, std::unique_lock<std::mutex> &lock);
  void finish(Operation &operation);
  [[noreturn]] void work(Worker &worker);

  std::mutex mutex_;
  std::condition_variable progress_;
  Worker device_;
  Worker callbacks_;
  std::optional<std::mt19937_64> random_;
};

} // namespace gangway::simulator
