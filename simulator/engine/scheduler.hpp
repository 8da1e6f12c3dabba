#pragma once

#include "simulator/engine/settings.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <span>
#include <thread>
#include <vector>

namespace gangway::simulator {

struct Operation;
/// Names queued work. A null ticket stands for work that is already finished.
using Ticket = std::shared_ptr<Operation>;

/// Runs the queued work of all software devices, in an order that only the stated dependencies
/// limit. Work starts as late as it may, so that a missing wait shows: when something asks for it,
/// or after 10 ms. With a seed, start times and order are random instead, and where kernels are
/// skipped all work starts at once.
///
/// Operations that take many steps take turns, one step at a time. Kernels are interpreted on a
/// thread of the scheduler's, and host functions are called on another. The rest may also be done
/// by a thread that would otherwise wait for it. Thread-safe, and never destroyed.
class Scheduler {
public:
  using Clock = std::chrono::steady_clock;
  /// Does a bounded piece of the work, and returns true when none is left.
  using Step = std::function<bool()>;
  enum class Kind {
    transfer, ///< or anything else that runs none of the program's code
    /// A kernel that needs more than a step starts every other that may run beside it.
    kernel,
    /// A host function, which may block. It and the work before it start at once.
    callback
  };

  explicit Scheduler(const Settings &settings);

  Ticket submit(const std::vector<Ticket> &after, Step step, Kind kind = Kind::transfer);
  Ticket submit_callback(const std::vector<Ticket> &after, Step step) {
    return submit(after, std::move(step), Kind::callback);
  }
  /// Where all work starts at once, every driver call ends with this, holding no lock.
  void start_new_work();

  /// Called from a step that then returns false: no further step is taken until `resume`.
  void suspend(const Ticket &ticket);
  void resume(const Ticket &ticket);
  /// Called from a kernel's or a copy's step that then returns false: it takes no further step
  /// before this time.
  void pause_until(Clock::time_point time) { device_.end_of_pause = time; }

  /// Starts the work if it has not finished, and does not wait.
  bool query(const Ticket &ticket);
  /// The caller must hold no lock that a step takes.
  void wait(std::span<const Ticket> tickets);
  void wait(const Ticket &ticket) { wait({&ticket, 1}); }
  /// Like `query`, but starts nothing.
  bool finished(const Ticket &ticket);
  Clock::time_point finish_time(const Ticket &ticket);

  /// True inside a host function that the scheduler called.
  bool in_callback() const { return callback_thread_ == std::this_thread::get_id(); }

private:
  using Lock = std::unique_lock<std::mutex>;
  struct Worker {
    std::deque<Ticket> ready;
    std::condition_variable wake;
    /// When its thread will next look at the work.
    Clock::time_point alarm = Clock::time_point::max();
    /// A step is being taken, by a thread that will look at the work again afterwards.
    bool busy = false;
    bool started = false;
    /// Set by the step that is being taken, and read by its thread afterwards.
    Clock::time_point end_of_pause = Clock::time_point::min();
  };

  Worker &worker_for(const Operation &operation);
  Clock::duration choose_delay();
  void make_ready(const Ticket &ticket);
  void demand(const Ticket &ticket);
  void start_other_kernels();
  static void set_alarm(Worker &worker, Clock::time_point time);
  static void hand_over(Worker &worker);
  Ticket take_due(Worker &worker, bool may_be_kernel);
  void take_step(Worker &worker, const Ticket &ticket, Lock &lock);
  void finish(Operation &operation);
  void run_due_transfers(Lock &lock, const std::function<bool()> &is_done);
  [[noreturn]] void work(Worker &worker);

  const bool starts_at_once_;
  std::mutex mutex_;
  Worker device_;
  Worker callbacks_;
  std::atomic<std::thread::id> callback_thread_;
  std::optional<std::mt19937_64> random_;
};

} // namespace gangway::simulator
