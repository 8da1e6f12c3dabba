/// The way into every exported function of the software HSA driver.
#pragma once

#include "simulator/hsa/driver.hpp"

#include <cstring>

namespace gangway::simulator::hsa {

/// One HSA call in progress, on its caller's stack. Its functions throw Refusal and
/// ExplainedRefusal.
class Call : public DriverCall<Driver, hsa_status_t> {
public:
  using DriverCall::DriverCall;

  Agent &agent(hsa_agent_t handle) { return *driver.agents.at(handle.handle); }
  /// Waits without the lock.
  void wait(const Ticket &work) {
    lock.unlock();
    driver.scheduler.wait(work);
    lock.lock();
  }
  /// Calls the program's function for each handle, without the lock, until one does not succeed.
  void visit(std::vector<std::uint64_t> handles, const auto &function) {
    lock.unlock();
    for (auto next = handles.begin(); next != handles.end() && result == HSA_STATUS_SUCCESS; ++next)
      result = function(*next);
  }
};

hsa_status_t serve(Entry entry, CallBody<Call> body) noexcept;
[[noreturn]] void abort_in(Entry entry, std::string_view reason);

/// Serves a function that has no status to refuse with, so that a refusal ends the process. The
/// body counts the call, and gives its result.
template <class Body>
auto serve_atomic(Entry entry, const Body &body) noexcept try {
  Call call(static_cast<Driver &>(this_driver()));
  return body(call);
} catch (const Refusal &refusal) {
  abort_in(entry, find_code(Vendor::hsa, refusal.code)->meaning);
} catch (const std::exception &error) {
  abort_in(entry, error.what());
}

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
