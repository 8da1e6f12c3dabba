#include "simulator/hsa/work.hpp"

#include <algorithm>

namespace gangway::simulator::hsa {

bool holds(hsa_signal_condition_t condition, hsa_signal_value_t value, hsa_signal_value_t operand) {
  switch (condition) {
  case HSA_SIGNAL_CONDITION_EQ: return value == operand;
  case HSA_SIGNAL_CONDITION_NE: return value != operand;
  case HSA_SIGNAL_CONDITION_LT: return value < operand;
  case HSA_SIGNAL_CONDITION_GTE: break;
  }
  return value >= operand;
}

void Signal::set(Driver &driver, hsa_signal_value_t changed, bool silently) {
  value = changed;
  if (waiting_threads != 0 && !silently)
    driver.signal_changed.notify_all();
  if (driver.forked)
    return;
  for (Work *work : users)
    if (value == 0 && work->awaits(*this))
      work->resume();
  if (!silently)
    for (const Handler &handler : std::exchange(handlers, {}))
      add_handler(driver, handler);
}

void Signal::ask(Driver &driver) const {
  for (const Work *work : users)
    if (work->completes(*this) && !driver.forked)
      driver.scheduler.query(work->ticket());
}

void Signal::add_handler(Driver &driver, const Handler &handler) {
  if (!holds(handler.condition, value, handler.operand)) {
    handlers.push_back(handler);
    ask(driver);
    return;
  }
  driver.scheduler.submit_callback({}, [&driver, self = shared_from_this(), handler, seen = value] {
    if (handler.function(seen, handler.data)) {
      const std::scoped_lock lock(driver.mutex);
      self->add_handler(driver, handler);
    }
    return true;
  });
}

bool Signal::is_wanted() const {
  return waiting_threads != 0 || !handlers.empty() ||
         std::ranges::any_of(
             users, [&](const Work *work) { return work->is_suspended() && work->awaits(*this); });
}

Work::Work(Driver &state, Signals dependencies, bool needs_all, std::shared_ptr<Signal> completion)
    : driver(state), dependencies_(std::move(dependencies)), unmet_(dependencies_),
      needs_all_(needs_all), completion_(std::move(completion)) {}

Work::Signals Work::named_signals() const {
  Signals signals = dependencies_;
  if (completion_)
    signals.push_back(completion_);
  return signals;
}

Ticket Work::submit(const std::vector<Ticket> &after, Scheduler::Kind kind) {
  ticket_ =
      driver.scheduler.submit(after, [self = shared_from_this()] { return self->step(); }, kind);
  for (const auto &signal : named_signals())
    signal->users.push_back(this);
  if (completion_ && completion_->is_wanted())
    driver.scheduler.query(ticket_);
  return ticket_;
}

bool Work::completes(const Signal &signal) const {
  return completion_.get() == &signal && !is_dropped();
}

bool Work::awaits(const Signal &signal) const {
  return std::ranges::count(unmet_, &signal, &std::shared_ptr<Signal>::get) != 0 && !is_dropped();
}

void Work::resume() {
  if (std::exchange(suspended_, false))
    driver.scheduler.resume(ticket_);
}

bool Work::dependencies_are_met() {
  // Only 0 will do: the hardware never gets past a signal that a failure has made negative.
  if (std::erase_if(unmet_, [](const auto &signal) { return signal->value == 0; }) != 0 &&
      !needs_all_)
    unmet_.clear();
  return unmet_.empty();
}

bool Work::step() {
  Lock lock(driver.mutex);
  if (!is_dropped() && !std::exchange(begun_, true))
    begin();
  if (!is_dropped() && !dependencies_are_met()) {
    for (const auto &signal : unmet_)
      signal->ask(driver);
    suspended_ = true;
    driver.scheduler.suspend(ticket_);
    return false;
  }
  if (!is_dropped() && !run(lock))
    return false;
  for (const auto &signal : named_signals())
    std::erase(signal->users, this);
  return true;
}

void Work::signal_end(Scheduler::Clock::time_point start, bool is_profiled) {
  completion_->times.reset();
  if (is_profiled)
    completion_->times.emplace(start, Scheduler::Clock::now());
  completion_->set(driver, completion_->value - 1);
}

} // namespace gangway::simulator::hsa
