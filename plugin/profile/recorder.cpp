#include "plugin/profile/recorder.hpp"

#include "plugin/os/log.hpp"

#include <cstdlib>
#include <memory>
#include <utility>

namespace gangway::profile {

formats::Parsed<void> Recorder::start(bool wants_summary, const std::string &trace_pattern) {
  if (!wants_summary && trace_pattern.empty())
    return {};
  auto recorder = std::make_unique<Recorder>();
  if (wants_summary)
    recorder->summary.emplace();
  if (!trace_pattern.empty())
    if (formats::Parsed<void> opened = recorder->timeline.emplace().open(trace_pattern); !opened)
      return opened;
  instance = recorder.release();
  // It is older than the runtimes' handlers, and so runs after them.
  std::atexit([] { get()->finish(); });
  return {};
}

void Recorder::remember(const void *owner, std::function<void()> flush) {
  const std::scoped_lock lock(mutex_);
  flushes_[owner] = std::move(flush);
}

void Recorder::forget(const void *owner) {
  const std::scoped_lock lock(mutex_);
  flushes_.erase(owner);
}

void Recorder::finish() {
  if (process_id() != process_)
    return;
  const std::scoped_lock lock(mutex_);
  for (const auto &[owner, flush] : flushes_)
    flush();
  if (timeline)
    timeline->stop_buffering();
  if (summary && !std::exchange(is_finished_, true))
    print("summary", summary->text());
}

} // namespace gangway::profile
