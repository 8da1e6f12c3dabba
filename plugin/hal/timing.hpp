#pragma once

#include "plugin/status/failure.hpp"

#include <chrono>

namespace gangway {

/// When a device worked on something, by the host's clock.
struct TimeSpan {
  using Clock = std::chrono::steady_clock;

  Clock::time_point start;
  Clock::time_point end;
};

/// Times one piece of queued work. It must not outlive its back end. Used by one thread at a time.
class Timer {
public:
  virtual ~Timer() = default;
  /// Call once, attached, after a wait for the work.
  virtual Result<TimeSpan> read() = 0;
};

/// A timer whose span is filled in by whoever learns it.
struct KnownTime final : Timer {
  Result<TimeSpan> read() override { return span; }

  TimeSpan span{TimeSpan::Clock::now(), TimeSpan::Clock::now()};
  bool is_from_device = false;
};

} // namespace gangway
