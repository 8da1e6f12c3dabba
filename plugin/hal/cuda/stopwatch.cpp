#include "plugin/hal/cuda/stopwatch.hpp"

#include <utility>

namespace gangway::cuda {

class Stopwatch::Lap final : public Timer {
public:
  Lap(Stopwatch &stopwatch, CUevent start, CUevent end)
      : stopwatch_(stopwatch), start_(start), end_(end) {}
  Result<TimeSpan> read() override { return stopwatch_.read(start_, end_); }

private:
  Stopwatch &stopwatch_;
  CUevent start_;
  CUevent end_;
};

Result<CUevent> Stopwatch::record(CUstream stream) {
  CUevent event = nullptr;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    event = idle_.back();
    idle_.pop_back();
  }
  if (event == nullptr)
    GANGWAY_TRY(library_.cuEventCreate(&event, 0));
  GANGWAY_TRY(library_.cuEventRecord(event, stream));
  return event;
}

/// Records the anchor event in a stream of its own, which no work holds up.
Result<> Stopwatch::set_anchor() {
  const std::scoped_lock lock(mutex_);
  if (anchor_ != nullptr)
    return {};
  CUstream stream = nullptr;
  CUevent event = nullptr;
  GANGWAY_TRY(library_.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  GANGWAY_TRY(library_.cuEventCreate(&event, 0));
  GANGWAY_TRY(library_.cuEventRecord(event, stream));
  anchor_time_ = TimeSpan::Clock::now();
  GANGWAY_TRY(library_.cuEventSynchronize(event));
  anchor_ = event;
  return {};
}

Result<CUevent> Stopwatch::start(CUstream stream) {
  GANGWAY_TRY(set_anchor());
  return record(stream);
}

Result<std::shared_ptr<Timer>> Stopwatch::stop(CUstream stream, CUevent start) {
  return std::make_shared<Lap>(*this, start, GANGWAY_TRY(record(stream)));
}

void Stopwatch::cancel(CUevent start) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(start);
}

Result<TimeSpan::Clock::duration> Stopwatch::between(CUevent first, CUevent second) const {
  float milliseconds = 0;
  GANGWAY_TRY(library_.cuEventElapsedTime(&milliseconds, first, second));
  return std::chrono::duration_cast<TimeSpan::Clock::duration>(
      std::chrono::duration<double, std::milli>(milliseconds));
}

Result<TimeSpan> Stopwatch::read(CUevent start, CUevent end) {
  const std::scoped_lock lock(mutex_);
  const TimeSpan::Clock::time_point began = anchor_time_ + GANGWAY_TRY(between(anchor_, start));
  const TimeSpan span{began, began + GANGWAY_TRY(between(start, end))};
  // A float has the microseconds of only a few seconds.
  if (began - anchor_time_ > std::chrono::seconds(1)) {
    std::swap(anchor_, start);
    anchor_time_ = began;
  }
  idle_.insert(idle_.end(), {start, end});
  return span;
}

} // namespace gangway::cuda
