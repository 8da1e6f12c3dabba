#pragma once

#include "simulator/check/checker.hpp"
#include "simulator/driver/call_counts.hpp"
#include "simulator/driver/links.hpp"
#include "simulator/engine/fault_plan.hpp"
#include "simulator/engine/scheduler.hpp"

namespace gangway::simulator {

/// What the shared code needs to know of a vendor's interface.
struct DriverApi {
  Vendor vendor;
  std::span<const std::string_view> calls; ///< the names, by entry number
  std::size_t fallible_calls;              ///< how many of the first ones `--fault` may name
  int out_of_memory;
  int unknown_error;
};

/// The state that the CUDA and the HSA driver have in common. Each driver's library has one, which
/// its first call makes from the environment, and which is never destroyed. Thread-safe.
struct DriverState {
  explicit DriverState(const DriverApi &api) : DriverState(api, Settings::from_environment()) {}

  /// Counts one occurrence of a call, and gives the code that `--fault` has chosen for it.
  std::optional<int> count(auto entry) {
    const auto index = static_cast<std::size_t>(entry);
    return faults.code_for(index, counts.count(index));
  }
  void report_copy(const Route &route, std::uint64_t bytes);

  const Settings settings;
  /// Says which setting can't be read, if any. The driver then refuses to start.
  std::string bad_setting;
  FaultPlan faults;
  CallCounts counts;
  AddressSpace memory;
  std::optional<Checker> checker;
  std::vector<Observer *> observers{&counts};
  Scheduler scheduler{settings};
  Links device_links{settings.link};

  /// Guards the vendor's objects. It is not held while a call waits, while a kernel runs or during
  /// a callback.
  std::mutex mutex;
  /// This is a child of the process that started the driver, and has none of its threads.
  std::atomic<bool> forked;
  /// The exit has passed the handler that the driver registered when it started.
  std::atomic<bool> exiting;

private:
  DriverState(const DriverApi &api, const formats::Parsed<Settings> &parsed);
};

/// The state of the driver that this code is linked into, which defines the function.
DriverState &this_driver();

} // namespace gangway::simulator
