#include "simulator/ptx/launch.hpp"

#include <algorithm>
#include <utility>

namespace gangway::simulator::ptx {
namespace {

/// One block of a launch: its warps, its shared memory and its barriers.
class Block final : public Team {
public:
  Block(TeamContext team, const Code &kernel, std::span<const std::uint64_t> parameters,
        ExecutionTotals &totals);
  ~Block() override { totals_.add(team_.counts); }

  Round run_round(MemoryView &memory) override;
  bool add_new_state(States &seen) const override {
    return std::ranges::any_of(warps_, [&](const Warp &warp) {
      return warp.state() == Warp::State::ready && seen.insert(warp.fingerprint()).second;
    });
  }
  std::string position() const override;

private:
  struct Barrier {
    std::uint32_t expected = 0; ///< threads; 0 for all that are left
    std::uint32_t arrived = 0;
    std::uint32_t voters = 0;
    std::uint32_t true_votes = 0;
    std::vector<Warp *> waiting;
  };

  void arrive(Warp &warp, const BarrierArrival &arrival);
  bool release_diverged_warps();
  bool release_if(Barrier &barrier, std::uint32_t exited);

  TeamContext team_;
  ExecutionTotals &totals_;
  std::deque<Warp> warps_;
  std::uint32_t exited_threads_ = 0;
  bool first_warp_left_barrier_ = false;
  std::array<Barrier, barriers_per_block> barriers_;
};

Block::Block(TeamContext team, const Code &kernel, std::span<const std::uint64_t> parameters,
             ExecutionTotals &totals)
    : team_(std::move(team)), totals_(totals) {
  for (unsigned index = 0; std::uint64_t{index} * warp_size < volume(team_.block); ++index)
    warps_.emplace_back(team_, index, kernel, parameters);
}

bool Block::release_if(Barrier &barrier, std::uint32_t exited) {
  const auto everyone = static_cast<std::uint32_t>(warps_.size() * warp_size);
  const std::uint32_t needed = barrier.expected != 0 ? barrier.expected : everyone;
  if (barrier.arrived == 0 || barrier.arrived + exited < needed)
    return false;
  const auto number = static_cast<unsigned>(&barrier - barriers_.data());
  report_barrier(number);
  for (Warp *warp : barrier.waiting) {
    first_warp_left_barrier_ |= warp == &warps_.front() && barrier.waiting.size() > 1;
    warp->barrier_voters = barrier.voters;
    warp->barrier_true_votes = barrier.true_votes;
    warp->leave_barrier(number);
  }
  barrier.waiting.clear();
  barrier.arrived = barrier.voters = barrier.true_votes = 0;
  return true;
}

void Block::arrive(Warp &warp, const BarrierArrival &arrival) {
  Barrier &barrier = barriers_.at(arrival.barrier);
  barrier.expected = arrival.threads;
  // A warp counts in full, however many of its lanes are left.
  barrier.arrived += warp_size;
  barrier.voters += std::popcount(arrival.voters);
  barrier.true_votes += std::popcount(arrival.true_votes);
  if (arrival.waits)
    barrier.waiting.push_back(&warp);
  else
    warp.leave_barrier(arrival.barrier);
  release_if(barrier, barrier.expected == 0 ? exited_threads_ : 0);
}

/// Warps whose lanes wait at several barriers count at one of them only when that opens it, since
/// until then their other lanes may yet come. Of several such barriers the one for the fewest
/// threads opens, as it is likely to lie within the others. True if any lanes can go on.
bool Block::release_diverged_warps() {
  if (std::ranges::count(warps_, Warp::State::stuck, &Warp::state) == 0)
    return false;
  std::optional<BarrierArrival> chosen;
  for (unsigned number = 0; number < barriers_per_block; ++number) {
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

Team::Round Block::run_round(MemoryView &memory) {
  team_.polled = false;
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
  if (exited_threads_ == warps_.size() * warp_size)
    return Round::finished;
  ran = release_diverged_warps() || ran;
  // Threads that have exited make up a barrier's count only if no others will: a counted barrier
  // among some warps must not open early because unrelated ones are gone.
  if (ran || std::ranges::any_of(
                 barriers_, [&](Barrier &barrier) { return release_if(barrier, exited_threads_); }))
    return team_.polled ? Round::polling : Round::busy;
  throw KernelFault(KernelFault::Kind::stuck,
                    "stuck: every warp of a block waits for another" + position());
}

std::string Block::position() const {
  std::string text;
  for (const Warp &warp : warps_)
    text += warp.position();
  return text;
}

} // namespace

Grid grid_of(LaunchRequest launch, DeviceRuntime &runtime, ExecutionTotals &totals) {
  Grid grid{launch.kernel->source->name, "warp", volume(launch.grid), launch.resident_blocks};
  grid.start_team = [request = std::move(launch), &runtime, &totals](std::uint64_t index) {
    Program &program = *request.kernel->program;
    const std::size_t shared_bytes = program.static_shared_bytes() + request.dynamic_shared_bytes;
    return std::make_unique<Block>(
        TeamContext{&runtime, request.grid, request.block, request.dynamic_shared_bytes,
                    coordinates(index, request.grid),
                    std::vector(shared_bytes, std::byte{junk_byte}), request.programs},
        program.code_of(*request.kernel), request.parameters, totals);
  };
  return grid;
}

} // namespace gangway::simulator::ptx
