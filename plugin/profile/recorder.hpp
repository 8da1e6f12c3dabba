#pragma once

#include "plugin/os/forks.hpp"
#include "plugin/profile/summary.hpp"
#include "plugin/profile/timeline.hpp"

#include <atomic>

namespace gangway::profile {

/// What `--summary` and `--trace` have asked for. One for the process; never destroyed.
/// Thread-safe.
struct Recorder {
  /// Does nothing if neither is asked for. A failure is the report of why the trace can't be
  /// written.
  static formats::Parsed<void> start(bool wants_summary, const std::string &trace_pattern);
  /// Null if nothing is recorded.
  static Recorder *get() { return instance.load(std::memory_order_relaxed); }

  /// Prints the summary, once, and brings the trace's file up to date. Work that a fault has cut
  /// short is included.
  void finish();
  /// `flush` is called by `finish`, until `forget` is given the same owner.
  void remember(const void *owner, std::function<void()> flush);
  void forget(const void *owner);

  std::optional<Summary> summary;
  std::optional<Timeline> timeline;

private:
  static inline std::atomic<Recorder *> instance{nullptr};

  const pid_t process_ = process_id();
  std::mutex mutex_;
  std::map<const void *, std::function<void()>> flushes_;
  bool is_finished_ = false;
};

/// A front end has copied one of the program's own items. `name` may be empty.
inline void note_item(int device, Direction direction, const void *host, std::size_t bytes,
                      std::string_view name = {}) {
  if (Recorder *recorder = Recorder::get(); recorder != nullptr && recorder->summary)
    recorder->summary->waste.note(device, direction, host, bytes, name);
}

/// A device has copied these bytes for a run of this kernel's region.
inline void note_region_bytes(const std::string &kernel, Direction direction, std::uint64_t bytes) {
  if (Recorder *recorder = Recorder::get(); recorder != nullptr && recorder->summary)
    recorder->summary->assign(recorder->summary->row_for(kernel), direction, bytes);
}

} // namespace gangway::profile
