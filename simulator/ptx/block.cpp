#include "simulator/ptx/block.hpp"

#include <algorithm>
#include <utility>

namespace gangway::simulator::ptx {

Block::Block(Surroundings surroundings, const Code &kernel,
             std::span<const std::uint64_t> parameters)
    : surroundings_(std::move(surroundings)) {
  for (unsigned index = 0; std::uint64_t{index} * warp_size < volume(surroundings_.block); ++index)
    warps_.emplace_back(surroundings_, index, kernel, parameters);
}

bool Block::release_if(Barrier &barrier, std::uint32_t excused) {
  const auto everyone = static_cast<std::uint32_t>(warps_.size() * warp_size);
  const std::uint32_t needed = barrier.expected != 0 ? barrier.expected : everyone;
  if (barrier.arrived == 0 || barrier.arrived + excused < needed)
    return false;
  for (Warp *warp : barrier.waiting) {
    first_warp_left_barrier_ |= warp == &warps_.front() && barrier.waiting.size() > 1;
    warp->barrier_voters = barrier.voters;
    warp->barrier_ayes = barrier.ayes;
    warp->leave_barrier(static_cast<unsigned>(&barrier - barriers_.data()));
  }
  barrier.waiting.clear();
  barrier.arrived = barrier.voters = barrier.ayes = 0;
  return true;
}

void Block::arrive(Warp &warp, const BarrierArrival &arrival) {
  Barrier &barrier = barriers_.at(arrival.barrier);
  barrier.expected = arrival.threads;
  // A warp counts in full, however many of its lanes are left.
  barrier.arrived += warp_size;
  barrier.voters += std::popcount(arrival.voters);
  barrier.ayes += std::popcount(arrival.ayes);
  if (arrival.waits)
    barrier.waiting.push_back(&warp);
  else
    warp.leave_barrier(arrival.barrier);
  release_if(barrier, barrier.expected == 0 ? exited_threads_ : 0);
}

/// Warps whose lanes wait at several barriers count at one of them only when that opens it, since
/// until then their other lanes may yet come. Of several such barriers the one for the fewest
/// threads opens, as it is likely to lie within the others. True if any lanes can go on.
bool Block::release_parted_warps() {
  if (std::ranges::count(warps_, Warp::State::stuck, &Warp::state) == 0)
    return false;
  std::optional<BarrierArrival> chosen;
  for (unsigned number = 0; number < barrier_count; ++number) {
    std::uint32_t arrived = barriers_[number].arrived;
    for (const Warp &warp : warps_)
      if (const std::optional<BarrierArrival> arrival = warp.partial_arrival(number)) {
        arrived += warp_size;
        if (arrived >= arrival->threads && (!chosen || arrival->threads < chosen->threads))
          chosen = arrival;
      }
  }
  if (!chosen)
    return false;
  for (Warp &warp : warps_)
    if (const std::optional<BarrierArrival> arrival = warp.partial_arrival(chosen->barrier)) {
      arrive(warp, *arrival);
      if (barriers_[chosen->barrier].arrived == 0)
        break;
    }
  return true;
}

Block::State Block::run_round(MemoryView &memory) {
  surroundings_.polled = false;
  bool ran = false;
  for (Warp &warp : warps_) {
    if (warp.state() != Warp::State::ready)
      continue;
    ran = true;
    // GCC's first OpenACC worker may overwrite a broadcast that the others have yet to read. On a
    // GPU they leave the barrier together, and it comes too late for that.
    if (&warp == &warps_.front() && std::exchange(first_warp_left_barrier_, false))
      continue;
    warp.run_slice(memory);
    if (warp.state() == Warp::State::at_barrier) {
      arrive(warp, warp.arrival());
    } else if (warp.state() == Warp::State::finished) {
      exited_threads_ += warp_size;
      for (Barrier &barrier : barriers_)
        if (barrier.expected == 0)
          release_if(barrier, exited_threads_);
    }
  }
  if (is_finished())
    return State::finished;
  ran = release_parted_warps() || ran;
  // Threads that have exited make up a barrier's count only if no others will: a counted barrier
  // among some warps must not open early because unrelated ones are gone.
  if (ran || std::ranges::any_of(
                 barriers_, [&](Barrier &barrier) { return release_if(barrier, exited_threads_); }))
    return State::running;
  return State::deadlocked;
}

std::string Block::position() const {
  std::string text;
  for (const Warp &warp : warps_)
    text += warp.position();
  return text;
}

} // namespace gangway::simulator::ptx
