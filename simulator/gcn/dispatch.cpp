#include "simulator/gcn/dispatch.hpp"

#include "simulator/engine/crew.hpp"
#include "simulator/engine/progress_watch.hpp"
#include "simulator/gcn/kernel_descriptor.hpp"
#include "simulator/gcn/wave.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <list>
#include <ranges>

namespace gangway::simulator::gcn {
namespace {

/// Waves that share LDS and a barrier.
class WorkGroup {
public:
  explicit WorkGroup(Surroundings surroundings) : surroundings_(std::move(surroundings)) {
    for (unsigned index = 0; index < surroundings_.waves(); ++index)
      waves_.emplace_back(surroundings_, index);
  }

  /// Gives each wave a turn. True if some are left, and none seems to wait for memory to change.
  bool run_round(MemoryView &memory) {
    surroundings_.polled = false;
    worked_ = false;
    bool all_wait = true;
    const auto give_turn = [&](Wave &wave) {
      if (wave.state != Wave::State::ready)
        return;
      wave.run_slice(memory);
      if (wave.state == Wave::State::asleep)
        wave.note_polling();
      else
        worked_ = true;
      if (wave.state == Wave::State::asleep || wave.state == Wave::State::yielding)
        wave.state = Wave::State::ready;
      all_wait &= wave.state != Wave::State::ready;
    };
    // On a GPU the waves leave a barrier together, so the first, which has the team's chores, can't
    // finish one before the others have moved. Clang 19 relies on that as it ends a dynamic loop.
    if (leaves_barrier_)
      std::ranges::for_each(std::views::reverse(waves_), give_turn);
    else
      std::ranges::for_each(waves_, give_turn);
    // A barrier waits only for the waves that have not ended.
    waves_.remove_if([](const Wave &wave) { return wave.state == Wave::State::finished; });
    leaves_barrier_ = all_wait;
    if (all_wait)
      for (Wave &wave : waves_)
        wave.state = Wave::State::ready;
    return !waves_.empty() && !surroundings_.polled;
  }

  /// False if all waves that ran in the last round went to sleep.
  bool worked() const { return worked_; }
  const std::list<Wave> &waves() const { return waves_; }

private:
  Surroundings surroundings_;
  std::list<Wave> waves_;
  bool worked_ = false;
  bool leaves_barrier_ = false;
};

} // namespace

class Dispatch::State {
public:
  State(DispatchRequest request, const MemoryView &memory)
      : request_(std::move(request)), crew_(memory, request_.host_threads),
        all_started_(std::ranges::count(request_.grid, 0U) != 0) {
    std::memcpy(&descriptor_, request_.image->range().backing(request_.kernel->address),
                sizeof descriptor_);
  }

  bool step() {
    while (!all_started_ && resident_.size() < request_.resident_groups)
      start_group();
    crew_.take_turns(resident_.size(), [this](std::size_t index, MemoryView &memory) {
      return resident_[index]->run_round(memory);
    });
    const bool worked = std::ranges::any_of(resident_, &WorkGroup::worked);
    std::erase_if(resident_, [](const auto &group) { return group->waves().empty(); });
    if (resident_.empty())
      return all_started_;
    // Waves that all sleep may be waiting for a thread of the host.
    if (!worked)
      sched_yield();
    watch_for_spinning();
    return false;
  }

  std::string_view kernel_name() const {
    const std::string_view name = request_.kernel->name;
    return name.substr(0, name.rfind(".kd"));
  }

private:
  void start_group();
  void watch_for_spinning();

  DispatchRequest request_;
  Crew crew_;
  KernelDescriptor descriptor_{};
  Triple next_group_{};
  bool all_started_;
  std::vector<std::unique_ptr<WorkGroup>> resident_;
  ProgressWatch progress_;
};

void Dispatch::State::start_group() {
  if (descriptor_.argument_preload != 0)
    throw KernelFault(KernelFault::Kind::illegal_instruction,
                      "the software device lacks the preloading of arguments into registers");
  const Triple id = next_group_;
  Triple size{};
  bool carries = true;
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    const std::uint32_t left =
        request_.grid[dimension] - id[dimension] * request_.workgroup[dimension];
    size[dimension] = std::min(left, request_.workgroup[dimension]);
    if (carries) {
      carries = size[dimension] == left;
      next_group_[dimension] = carries ? 0 : id[dimension] + 1;
    }
  }
  all_started_ = carries;
  resident_.push_back(std::make_unique<WorkGroup>(
      Surroundings{&request_, &descriptor_, &request_.image->code(), id, size,
                   std::vector(request_.group_bytes, std::byte{junk_byte})}));
  progress_.note_progress();
}

void Dispatch::State::watch_for_spinning() {
  if (!progress_.wants_sample())
    return;
  for (const auto &group : resident_)
    for (const Wave &wave : group->waves())
      if (!progress_.has_seen_new_state())
        progress_.see(wave.fingerprint());
  if (!progress_.ends_sample_stuck(request_.stuck_after))
    return;
  std::string report = fmt::format("stuck: no wave has made progress for {} s "
                                   "(GANGWAY_SIM_STUCK_SECONDS sets the limit)",
                                   request_.stuck_after.count());
  for (const auto &group : resident_)
    for (const Wave &wave : group->waves())
      report += wave.position();
  throw KernelFault(KernelFault::Kind::stuck, report);
}

Dispatch::Dispatch(DispatchRequest request, const MemoryView &memory)
    : state_(std::make_unique<State>(std::move(request), memory)) {}

Dispatch::~Dispatch() = default;

bool Dispatch::step() try { return state_->step(); } catch (const KernelFault &fault) {
  throw fault.in_kernel(state_->kernel_name());
}

} // namespace gangway::simulator::gcn
