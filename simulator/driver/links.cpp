#include "simulator/driver/links.hpp"

#include "simulator/engine/note.hpp"

#include <algorithm>

namespace gangway::simulator {

Links::Clock::time_point Links::reserve(const Route &route, std::uint64_t bytes) {
  Clock::time_point time = Clock::now();
  if (!model_ || !route.crosses_link())
    return time;
  const std::scoped_lock lock(mutex_);
  if (busy_until_.empty())
    note("the times of copies are modelled, because GANGWAY_SIM_LINK is set");
  const auto cross = [&](int device, bool towards_it) {
    Clock::time_point &busy_until = busy_until_[{device, towards_it}];
    busy_until = std::max(time, busy_until) + model_->time_for(bytes, route.pageable);
    time = busy_until + model_->latency;
  };
  if (route.from)
    cross(*route.from, false);
  if (route.to && (!route.from || route.through_host))
    cross(*route.to, true);
  return time;
}

bool LinkDelay::has_passed(Links &links, Scheduler &scheduler, const Route &route,
                           std::uint64_t bytes) {
  if (!links.is_modelled(route))
    return true;
  if (!end_)
    end_ = links.reserve(route, bytes);
  if (Links::Clock::now() >= *end_)
    return true;
  scheduler.pause_until(*end_);
  return false;
}

} // namespace gangway::simulator
