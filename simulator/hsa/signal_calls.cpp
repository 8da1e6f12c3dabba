// Signals, and the times of profiled work, which they keep. A store to a doorbell starts its queue.
#include "simulator/hsa/call.hpp"
#include "simulator/hsa/queue.hpp"

#include <algorithm>

namespace gangway::simulator::hsa {
namespace {

using Value = hsa_signal_value_t;
using Clock = Scheduler::Clock;

hsa_status_t create_signal(Entry entry, Value value, std::uint32_t count,
                           const hsa_agent_t *consumers, std::uint64_t attributes,
                           hsa_signal_t *handle) {
  return serve(entry, [&](Call &call) {
    require(handle != nullptr && (count == 0 || consumers != nullptr));
    require((attributes & ~std::uint64_t{HSA_AMD_SIGNAL_AMD_GPU_ONLY}) == 0,
            HSA_STATUS_ERROR_INVALID_ARGUMENT,
            "the software device has only the attribute HSA_AMD_SIGNAL_AMD_GPU_ONLY");
    const std::span list(consumers, count);
    bool host_consumes = list.empty();
    for (const hsa_agent_t consumer : list) {
      require(std::ranges::count(list, consumer.handle, &hsa_agent_t::handle) == 1);
      host_consumes = !call.agent(consumer).is_gpu() || host_consumes;
    }
    const auto signal = std::make_shared<Signal>();
    signal->value = value;
    signal->takes_handlers = host_consumes && attributes == 0;
    *handle = {call.driver.signals.add(signal)};
  });
}

Value load(Entry entry, hsa_signal_t handle) {
  return serve_atomic(entry, [&](Call &call) {
    call.driver.count(entry);
    const Signal &signal = *call.driver.signals.at(handle.handle);
    signal.ask(call.driver);
    return signal.value;
  });
}

enum class Change {
  store,
  silent_store,
  compare_and_swap,
  add,
  subtract,
  bit_and,
  bit_or,
  bit_xor
};

Value apply(Change change, Value old, Value operand, Value expected) {
  switch (change) {
  case Change::compare_and_swap: return old == expected ? operand : old;
  case Change::add: return static_cast<Value>(static_cast<std::uint64_t>(old) + operand);
  case Change::subtract: return static_cast<Value>(static_cast<std::uint64_t>(old) - operand);
  case Change::bit_and: return old & operand;
  case Change::bit_or: return old | operand;
  case Change::bit_xor: return old ^ operand;
  case Change::store:
  case Change::silent_store: break;
  }
  return operand;
}

/// Returns the old value.
Value modify(Entry entry, hsa_signal_t handle, Change change, Value operand, Value expected = 0) {
  return serve_atomic(entry, [&](Call &call) {
    Driver &driver = call.driver;
    driver.count(entry);
    Signal &signal = *driver.signals.at(handle.handle);
    const auto old = signal.value;
    const Value changed = apply(change, old, operand, expected);
    for (Work *work : signal.users)
      if (old == 0 && changed != 0 && work->awaits(signal) && !driver.forked)
        work->fail("a signal that it depends on was raised again before it had seen the 0");
    signal.wait_is_unmet = false;
    signal.set(driver, changed, change == Change::silent_store);
    if (signal.doorbell_of != nullptr && change == Change::store && !driver.forked)
      signal.doorbell_of->ring(changed);
    return old;
  });
}

/// A GPU would just hang. This says why, where the driver can tell.
void explain_delay(const Driver &driver) {
  const std::string start = "the host has waited for a signal for at least " +
                            std::to_string(driver.settings.stuck_after.count()) + " s, and ";
  for (const auto &[address, queue] : driver.queues)
    if (const std::string stall = queue->describe_stall(); !stall.empty())
      note(start + stall);
  for (const auto &[handle, signal] : driver.signals) {
    bool awaited = false;
    bool will_change = false;
    for (const Work *work : signal->users) {
      awaited = awaited || (work->is_suspended() && work->awaits(*signal));
      will_change = will_change || work->completes(*signal);
    }
    if (awaited && !will_change)
      note(start + "queued work depends on a signal that is " + std::to_string(signal->value) +
           ", which no queued work will bring to 0");
  }
}

void sleep_until_met(Call &call, Signal &signal, const std::function<bool()> &is_met,
                     std::uint64_t ticks) {
  Driver &driver = call.driver;
  constexpr std::uint64_t a_year = ticks_per_second * 3600 * 24 * 365;
  const auto deadline = Clock::now() + std::chrono::nanoseconds(std::min(ticks, a_year));
  signal.ask(driver);
  ++signal.waiting_threads;
  while (!driver.signal_changed.wait_until(call.lock, std::min(deadline, signal.overdue), is_met)) {
    // A running kernel may yet set everything going, through a handler on the host.
    if (Clock::now() >= signal.overdue && driver.counts.kernels_in_progress() != 0) {
      signal.overdue = Clock::now() + driver.settings.stuck_after;
    } else if (Clock::now() >= signal.overdue) {
      signal.overdue = Clock::time_point::max();
      explain_delay(driver);
    }
    if (Clock::now() >= deadline)
      break;
  }
  --signal.waiting_threads;
}

Value wait(Entry entry, hsa_signal_t handle, hsa_signal_condition_t condition, Value operand,
           std::uint64_t ticks, hsa_wait_state_t state) {
  return serve_atomic(entry, [&](Call &call) {
    const std::shared_ptr<Signal> signal = call.driver.signals.at(handle.handle);
    const auto is_met = [&] { return holds(condition, signal->value, operand); };
    const bool repeated = signal->wait_is_unmet;
    // How often a wait has to be repeated depends on the host's speed, so it counts once.
    if (!repeated) {
      call.driver.count(entry);
      call.driver.counts.count_wait();
      signal->overdue = Clock::now() + call.driver.settings.stuck_after;
    }
    // A wait may return early, so the first one does. GCC's plugin relies on ROCr to keep an active
    // wait without a timeout to its end, for its rectangular copies.
    if (!is_met() && (repeated || (state == HSA_WAIT_STATE_ACTIVE && ticks == UINT64_MAX)))
      sleep_until_met(call, *signal, is_met, ticks);
    signal->wait_is_unmet = !is_met();
    return signal->value;
  });
}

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

hsa_status_t hsa_signal_create(Value initial_value, std::uint32_t num_consumers,
                               const hsa_agent_t *consumers, hsa_signal_t *signal) {
  return create_signal(Entry::hsa_signal_create, initial_value, num_consumers, consumers, 0,
                       signal);
}

hsa_status_t hsa_amd_signal_create(Value initial_value, std::uint32_t num_consumers,
                                   const hsa_agent_t *consumers, std::uint64_t attributes,
                                   hsa_signal_t *signal) {
  return create_signal(Entry::hsa_amd_signal_create, initial_value, num_consumers, consumers,
                       attributes, signal);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  return serve(Entry::hsa_signal_destroy, [&](Call &call) {
    require(signal.handle != 0);
    const Signal &destroyed = *call.driver.signals.at(signal.handle);
    require(destroyed.doorbell_of == nullptr, HSA_STATUS_ERROR_INVALID_SIGNAL);
    for (const Work *work : destroyed.users)
      require(!work->completes(destroyed) && !work->awaits(destroyed),
              HSA_STATUS_ERROR_RESOURCE_FREE, "queued work still needs this signal");
    call.driver.signals.remove(signal.handle);
  });
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t cond,
                                          Value value, hsa_amd_signal_handler handler, void *arg) {
  return serve(Entry::hsa_amd_signal_async_handler, [&](Call &call) {
    require(handler != nullptr);
    Signal &watched = *call.driver.signals.at(signal.handle);
    require(watched.takes_handlers, HSA_STATUS_ERROR_INVALID_SIGNAL);
    watched.add_handler(call.driver, {cond, value, handler, arg});
  });
}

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

// Every operation takes the driver's lock, so the memory orders all come to the same.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of functions
#define GANGWAY_LOAD(name)                                                                         \
  Value name(hsa_signal_t signal) { return load(Entry::name, signal); }
#define GANGWAY_WAIT(name)                                                                         \
  Value name(hsa_signal_t signal, hsa_signal_condition_t condition, Value compare_value,           \
             std::uint64_t timeout_hint, hsa_wait_state_t wait_state_hint) {                       \
    return wait(Entry::name, signal, condition, compare_value, timeout_hint, wait_state_hint);     \
  }
#define GANGWAY_MODIFY(name, change)                                                               \
  void name(hsa_signal_t signal, Value value) {                                                    \
    modify(Entry::name, signal, Change::change, value);                                            \
  }
#define GANGWAY_STORE(name) GANGWAY_MODIFY(name, store)
#define GANGWAY_ADD(name) GANGWAY_MODIFY(name, add)
#define GANGWAY_SUBTRACT(name) GANGWAY_MODIFY(name, subtract)
#define GANGWAY_AND(name) GANGWAY_MODIFY(name, bit_and)
#define GANGWAY_OR(name) GANGWAY_MODIFY(name, bit_or)
#define GANGWAY_XOR(name) GANGWAY_MODIFY(name, bit_xor)
#define GANGWAY_EXCHANGE(name)                                                                     \
  Value name(hsa_signal_t signal, Value value) {                                                   \
    return modify(Entry::name, signal, Change::store, value);                                      \
  }
#define GANGWAY_SWAP(name)                                                                         \
  Value name(hsa_signal_t signal, Value expected, Value value) {                                   \
    return modify(Entry::name, signal, Change::compare_and_swap, value, expected);                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

GANGWAY_HSA_LOAD_ORDERS(GANGWAY_LOAD, hsa_signal_load)
GANGWAY_HSA_LOAD_ORDERS(GANGWAY_WAIT, hsa_signal_wait)
GANGWAY_HSA_STORE_ORDERS(GANGWAY_STORE, hsa_signal_store)
GANGWAY_MODIFY(hsa_signal_silent_store_relaxed, silent_store)
GANGWAY_MODIFY(hsa_signal_silent_store_screlease, silent_store)
GANGWAY_HSA_ALL_ORDERS(GANGWAY_EXCHANGE, hsa_signal_exchange)
GANGWAY_HSA_ALL_ORDERS(GANGWAY_SWAP, hsa_signal_cas)
GANGWAY_HSA_ALL_ORDERS(GANGWAY_ADD, hsa_signal_add)
GANGWAY_HSA_ALL_ORDERS(GANGWAY_SUBTRACT, hsa_signal_subtract)
GANGWAY_HSA_ALL_ORDERS(GANGWAY_AND, hsa_signal_and)
GANGWAY_HSA_ALL_ORDERS(GANGWAY_OR, hsa_signal_or)
GANGWAY_HSA_ALL_ORDERS(GANGWAY_XOR, hsa_signal_xor)

} // extern "C"
} // namespace gangway::simulator::hsa
