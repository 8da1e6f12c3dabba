#include "simulator/amdgpu/dispatch.hpp"

#include "simulator/amdgpu/kernel_descriptor.hpp"
#include "simulator/amdgpu/wave.hpp"

#include <algorithm>
#include <list>
#include <ranges>

namespace gangway::simulator::amdgpu {
namespace {

/// Waves that share LDS and a barrier.
class WorkGroup final : public Team {
public:
  explicit WorkGroup(TeamContext team) : team_(std::move(team)) {
    for (unsigned index = 0; index < team_.waves(); ++index)
      waves_.emplace_back(team_, index);
  }

  Round run_round(MemoryView &memory) override {
    team_.polled = false;
    bool worked = false;
    bool all_wait = true;
    const auto give_turn = [&](Wave &wave) {
      if (wave.state != Wave::State::ready)
        return;
      wave.run_slice(memory);
      if (wave.state == Wave::State::asleep)
        wave.note_polling();
      else
        worked = true;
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
    if (waves_.empty())
      return Round::finished;
    leaves_barrier_ = all_wait;
    if (all_wait) {
      report_barrier(0);
      for (Wave &wave : waves_)
        wave.state = Wave::State::ready;
    }
    if (!team_.polled)
      return Round::busy;
    return worked ? Round::polling : Round::asleep;
  }

  bool add_new_state(States &seen) const override {
    return std::ranges::any_of(
        waves_, [&](const Wave &wave) { return seen.insert(wave.fingerprint()).second; });
  }

  std::string position() const override {
    std::string text;
    for (const Wave &wave : waves_)
      text += wave.position();
    return text;
  }

private:
  TeamContext team_;
  std::list<Wave> waves_;
  bool leaves_barrier_ = false;
};

std::uint64_t groups_along(const DispatchRequest &request, unsigned axis) {
  return request.grid[axis] == 0 ? 0 : (request.grid[axis] - 1) / request.workgroup[axis] + 1;
}

std::unique_ptr<Team> start_group(const DispatchRequest &request,
                                  const KernelDescriptor &descriptor, std::uint64_t index) {
  if (descriptor.argument_preload != 0)
    throw KernelFault(KernelFault::Kind::illegal_instruction,
                      "the software device lacks the preloading of arguments into registers");
  Triple id{};
  Triple size{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t groups = std::max<std::uint64_t>(groups_along(request, axis), 1);
    id[axis] = static_cast<std::uint32_t>(index % groups);
    index /= groups;
    size[axis] =
        std::min(request.grid[axis] - id[axis] * request.workgroup[axis], request.workgroup[axis]);
  }
  return std::make_unique<WorkGroup>(
      TeamContext{&request, &descriptor, &request.image->code(), id, size,
                  std::vector(request.group_bytes, std::byte{junk_byte})});
}

} // namespace

Grid grid_of(DispatchRequest dispatch) {
  const std::string_view symbol = dispatch.kernel->name;
  Grid grid{symbol.substr(0, symbol.rfind(".kd")), "wave", 0, dispatch.resident_groups};
  if (__builtin_mul_overflow(groups_along(dispatch, 0) * groups_along(dispatch, 1),
                             groups_along(dispatch, 2), &grid.teams))
    grid.teams = UINT64_MAX;
  KernelDescriptor descriptor{};
  std::memcpy(&descriptor, dispatch.image->range().backing(dispatch.kernel->address),
              sizeof descriptor);
  grid.start_team = [request = std::move(dispatch), descriptor](std::uint64_t index) {
    return start_group(request, descriptor, index);
  };
  return grid;
}

} // namespace gangway::simulator::amdgpu
