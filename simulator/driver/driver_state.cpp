#include "simulator/driver/driver_state.hpp"

namespace gangway::simulator {
namespace {

/// Gives the driver's block of thread-local variables an alignment of 32 bytes. The LeakSanitizer
/// of GCC 12 takes a block that starts 16 bytes into a page for one with an old glibc's header, and
/// crashes when the program exits. Its own allocator puts only small blocks there.
[[gnu::used, gnu::retain]] alignas(32) thread_local constinit char tls_alignment = 0;

std::atomic<const DriverState *> started_driver;

[[gnu::destructor]] void write_call_counts() {
  const DriverState *driver = started_driver;
  if (driver != nullptr && !driver->forked)
    driver->counts.write();
}

} // namespace

DriverState::DriverState(const DriverApi &api, const formats::Parsed<Settings> &parsed)
    : settings(parsed.value_or(Settings{})), counts(api.calls, settings.call_counts_path) {
  const auto plan =
      FaultPlan::parse(settings.faults, api.vendor, api.calls.first(api.fallible_calls));
  if (!parsed)
    bad_setting = parsed.error();
  else if (!plan)
    bad_setting = "GANGWAY_SIM_FAULT: " + plan.error();
  else
    faults = *plan;
  if (settings.check)
    observers.push_back(&checker.emplace(memory));
  started_driver = this;
}

void DriverState::report_copy(const Route &route, std::uint64_t bytes) {
  for (Observer *observer : observers) {
    observer->on_copy({route.from.has_value(), route.to && !route.through_host, bytes});
    if (route.through_host)
      observer->on_copy({false, true, bytes});
  }
  if (route.from && route.to && route.crosses_link() && !route.through_host)
    counts.count_peer_copy(bytes);
}

} // namespace gangway::simulator

// The functions that every software driver exports besides its vendor's.
namespace gangway {

void gangway_private_label_data(std::uint64_t start, std::uint64_t bytes,
                                std::uint64_t host_address, const char *name) noexcept {
  if (auto &checker = simulator::this_driver().checker; checker && bytes != 0)
    checker->labels.add(simulator::Labels::Data{{start, start + bytes}, host_address, name});
}

void gangway_private_label_stacks(const StackLayout *layout) noexcept {
  if (auto &checker = simulator::this_driver().checker;
      checker && layout->count * layout->stride != 0)
    checker->labels.add(*layout);
}

} // namespace gangway
