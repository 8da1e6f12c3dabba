/// Signals, and the queued work that waits for them and completes them. All of it is guarded by the
/// driver's lock.
#pragma once

#include "simulator/hsa/driver.hpp"

namespace gangway::simulator::hsa {

class Work;

bool holds(hsa_signal_condition_t condition, hsa_signal_value_t value, hsa_signal_value_t operand);

struct Signal : std::enable_shared_from_this<Signal> {
  struct Handler {
    hsa_signal_condition_t condition;
    hsa_signal_value_t operand;
    hsa_amd_signal_handler function;
    void *data;
  };

  /// Tells the work that waits for it. A silent change wakes no host thread or handler.
  void set(Driver &driver, hsa_signal_value_t changed, bool silently = false);
  /// Starts the queued work that will complete it.
  void ask(Driver &driver) const;
  void add_handler(Driver &driver, const Handler &handler);
  /// Whether anything is held up by it now.
  bool is_wanted() const;

  hsa_signal_value_t value = 0;
  /// When the work that last completed it began and ended, if that was profiled.
  std::optional<std::pair<Scheduler::Clock::time_point, Scheduler::Clock::time_point>> times;
  /// The queue that a store starts, if this is a doorbell.
  Queue *doorbell_of = nullptr;
  bool takes_handlers = true;
  /// The work that names it and has not ended.
  std::vector<Work *> users;
  std::vector<Handler> handlers;
  unsigned waiting_threads = 0;
  /// The host's latest wait returned with its condition unmet, so the next one continues it.
  bool wait_is_unmet = false;
  /// When to look for a reason why that wait does not end.
  Scheduler::Clock::time_point overdue;
};

/// A packet or a copy. It looks at its dependencies as late as it may: when it is about to run.
class Work : public std::enable_shared_from_this<Work> {
public:
  using Lock = std::unique_lock<std::mutex>;
  using Signals = std::vector<std::shared_ptr<Signal>>;

  /// With `needs_all` false, one dependency at 0 is enough. The completion signal may be null.
  Work(Driver &state, Signals dependencies, bool needs_all, std::shared_ptr<Signal> completion);
  Work(const Work &) = delete;
  Work &operator=(const Work &) = delete;
  virtual ~Work() = default;

  Ticket submit(const std::vector<Ticket> &after, Scheduler::Kind kind = Scheduler::Kind::transfer);
  const Ticket &ticket() const { return ticket_; }

  bool completes(const Signal &signal) const;
  /// True until it has seen the signal at 0.
  bool awaits(const Signal &signal) const;
  bool is_suspended() const { return suspended_; }
  void resume();
  /// Reports the reason, and ends the work in the way that its kind fails.
  virtual void fail(std::string_view reason) = 0;

protected:
  /// True once it will neither run nor complete.
  virtual bool is_dropped() const = 0;
  /// Called when the work's turn has come, though its dependencies may be unmet.
  virtual void begin() {}
  /// Does a bounded piece, during which it may let go of the lock. True when none is left.
  virtual bool run(Lock &lock) = 0;

  /// Lowers the completion signal.
  void signal_end(Scheduler::Clock::time_point start, bool is_profiled);
  Signal *completion() const { return completion_.get(); }

  Driver &driver;

private:
  bool step();
  bool dependencies_are_met();
  Signals named_signals() const;

  const Signals dependencies_;
  Signals unmet_;
  bool needs_all_;
  std::shared_ptr<Signal> completion_;
  Ticket ticket_;
  bool begun_ = false;
  bool suspended_ = false;
};

} // namespace gangway::simulator::hsa
