/// What every exported function goes through: counting, injected faults, the state of the process,
/// the driver's lock, and the turning of exceptions into codes.
#pragma once

#include "simulator/hsa/driver.hpp"

#include <cstring>

namespace gangway::simulator::hsa {

/// One call in progress, holding the driver's lock. Its functions throw Refusal and Complaint.
class Call {
public:
  explicit Call(Driver &state) : driver(state), lock(state.mutex) {}
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;
  ~Call();

  Agent &agent(hsa_agent_t handle) { return *driver.agents.at(handle.handle); }
  /// Waits without the lock.
  void wait(const Ticket &work);
  /// Calls the program's function for each handle, without the lock, until one does not succeed.
  void visit(std::vector<std::uint64_t> handles,
             const std::function<hsa_status_t(std::uint64_t)> &function);

  Driver &driver;
  std::unique_lock<std::mutex> lock;
  hsa_status_t result = HSA_STATUS_SUCCESS;
};

/// Refers to a call's code for as long as the call lasts.
class Body {
public:
  template <class Code>
  Body(const Code &code)
      : code_(&code),
        run_([](const void *erased, Call &call) { (*static_cast<const Code *>(erased))(call); }) {}
  void operator()(Call &call) const { run_(code_, call); }

private:
  const void *code_;
  void (*run_)(const void *code, Call &call);
};

hsa_status_t serve(Entry entry, Body body) noexcept;
/// For a function that has no status to refuse with, so that a refusal ends the process. The body
/// does the counting.
void serve_atomic(Entry entry, Body body) noexcept;

/// Where a call puts a result.
template <class T>
T &out(T *pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// Where a call puts the value of an attribute.
class Answer {
public:
  explicit Answer(void *place) : place_(place) { require(place != nullptr); }

  template <class T>
  void put(const std::type_identity_t<T> &value) const {
    std::memcpy(place_, &value, sizeof value);
  }
  /// Fills exactly `bytes`, with zeros after the text.
  void put_text(std::string text, std::size_t bytes) const {
    text.resize(bytes);
    text.copy(static_cast<char *>(place_), bytes);
  }

private:
  void *place_;
};

} // namespace gangway::simulator::hsa
