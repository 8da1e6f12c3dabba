#pragma once

#include "simulator/engine/link_model.hpp"
#include "simulator/engine/scheduler.hpp"

#include <map>

namespace gangway::simulator {

/// Where a copy's bytes travel.
struct Route {
  /// The devices' numbers. An end in host memory has none.
  std::optional<int> from;
  std::optional<int> to;
  /// The end in host memory is not pinned.
  bool pageable = false;
  /// The ends are two devices, and the driver stages the bytes in host memory.
  bool through_host = false;

  bool crosses_link() const { return from != to; }
};

/// The modelled links of a driver's devices. Each direction of a link carries one copy at a time.
/// Owned by the driver. Thread-safe.
class Links {
public:
  using Clock = Scheduler::Clock;

  explicit Links(const std::optional<LinkModel> &model) : model_(model) {}

  bool is_modelled(const Route &route) const { return model_ && route.crosses_link(); }
  /// Takes the link for a copy that starts now, and gives the time at which that copy may end.
  Clock::time_point reserve(const Route &route, std::uint64_t bytes);

private:
  const std::optional<LinkModel> model_;
  std::mutex mutex_;
  /// By device, and by whether the direction is towards it.
  std::map<std::pair<int, bool>, Clock::time_point> busy_until_;
};

/// The modelled time of one queued copy, which owns it.
class LinkDelay {
public:
  /// Called from the copy's step. While it gives false, so must the step, which is then paused.
  bool has_passed(Links &links, Scheduler &scheduler, const Route &route, std::uint64_t bytes);

private:
  std::optional<Links::Clock::time_point> end_;
};

} // namespace gangway::simulator
