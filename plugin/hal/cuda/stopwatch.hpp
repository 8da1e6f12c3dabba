#pragma once

#include "plugin/hal/cuda/library.hpp"
#include "plugin/hal/timing.hpp"

#include <memory>
#include <mutex>

namespace gangway::cuda {

/// Times a context's work between events, which it keeps to be used again. The driver gives only
/// the time between two events, so one whose time the host knows is the anchor. Thread-safe; the
/// context must be current.
class Stopwatch {
public:
  explicit Stopwatch(const Library &library) : library_(library) {}

  /// Call before the work is queued, and then either `stop` or `cancel`.
  Result<CUevent> start(CUstream stream);
  Result<std::shared_ptr<Timer>> stop(CUstream stream, CUevent start);
  void cancel(CUevent start);

private:
  class Lap;

  Result<CUevent> record(CUstream stream);
  Result<> set_anchor();
  Result<TimeSpan::Clock::duration> between(CUevent first, CUevent second) const;
  Result<TimeSpan> read(CUevent start, CUevent end);

  const Library &library_;
  std::mutex mutex_;
  std::vector<CUevent> idle_;
  CUevent anchor_ = nullptr;
  TimeSpan::Clock::time_point anchor_time_;
};

} // namespace gangway::cuda
