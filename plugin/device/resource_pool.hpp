#pragma once

#include "plugin/device/launch_gate.hpp"
#include "plugin/status/failure.hpp"

namespace gangway {

/// Things of which each running kernel needs one to itself. There is one from the start, and more
/// are made when kernels overlap. Thread-safe.
template <class Thing>
class ResourcePool {
public:
  void add(Thing thing) {
    const std::scoped_lock lock(mutex_);
    all_.push_back(thing);
    idle_.push_back(thing);
  }

  /// `make` gives a new one, or `Thing{}` if it can't. Without one, this waits.
  template <class Make>
  Result<Thing> take(Make make) {
    std::unique_lock lock(mutex_);
    if (idle_.empty() && all_.size() < limit_) {
      if (const Thing made = GANGWAY_TRY(make()); made != Thing{})
        return all_.emplace_back(made);
      limit_ = all_.size();
    }
    has_idle_.wait(lock, [&] { return !idle_.empty(); });
    const Thing thing = idle_.back();
    idle_.pop_back();
    return thing;
  }

  void give_back(Thing thing) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(thing);
    has_idle_.notify_one();
  }

  std::vector<Thing> all() {
    const std::scoped_lock lock(mutex_);
    return all_;
  }

private:
  std::mutex mutex_;
  std::condition_variable has_idle_;
  std::vector<Thing> all_;
  std::vector<Thing> idle_;
  std::size_t limit_ = LaunchGate::most_kernels;
};

} // namespace gangway
