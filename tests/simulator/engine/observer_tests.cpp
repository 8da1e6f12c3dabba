#include "simulator/engine/grid_runner.hpp"

#include <gmock/gmock.h>

namespace gangway::simulator {
namespace {

using testing::ElementsAre;
using Events = std::vector<std::string>;

/// Writes down each event, and asks to skip the accesses in `unwatched`.
class Recorder final : public LaunchObserver {
public:
  Recorder(Events &events, Interval unwatched) : events_(events), unwatched_(unwatched) {}

  Interval on_access(const MemoryAccess &access, const std::byte *, const AccessSite &) override {
    events_.emplace_back(access.writes ? "store" : "load");
    return unwatched_;
  }
  bool on_invalid_access(const MemoryAccess &, const AccessSite &) override {
    events_.emplace_back("invalid");
    return true;
  }
  void on_barrier(std::uint64_t team, unsigned barrier) override {
    events_.push_back("barrier " + std::to_string(barrier) + " of " + std::to_string(team));
  }
  void on_step(bool has_ended) override { events_.emplace_back(has_ended ? "end" : "step"); }
  void on_fault(const KernelFault &fault) override { events_.emplace_back(fault.what()); }

private:
  Events &events_;
  Interval unwatched_;
};

/// Passes one barrier and ends, or traps.
class ShortTeam final : public Team {
public:
  explicit ShortTeam(bool traps) : traps_(traps) {}

  Round run_round(MemoryView &) override {
    if (traps_)
      throw KernelFault(KernelFault::Kind::trap, "trap");
    report_barrier(3);
    return Round::finished;
  }
  bool add_new_state(States &) const override { return true; }
  std::string position() const override { return {}; }

private:
  bool traps_;
};

class Observers : public testing::Test {
protected:
  MemoryView view_with(Interval unwatched) {
    observers.push_back(std::make_unique<Recorder>(events, unwatched));
    return {memory, [](const Range &, bool) { return nullptr; }, false, observers};
  }
  GridRunner runner_of(std::uint64_t teams, bool traps) {
    const auto start = [traps](std::uint64_t) { return std::make_unique<ShortTeam>(traps); };
    return {{"k", "warp", teams, 2, start}, view_with({}), observers, 1, std::chrono::seconds(1)};
  }
  static AccessSite no_site() { return {}; }

  AddressSpace memory;
  const std::uint64_t block =
      memory.allocate(MemoryKind::device, nullptr, 16).value_or(Range{}).start;
  Events events;
  LaunchObservers observers;
};

TEST_F(Observers, SeeEveryAccessIfTheyAskTo) {
  MemoryView view = view_with({});
  for (const std::uint32_t site : {0U, 0U, MemoryView::load_sites})
    EXPECT_NE(view.locate(site, block, 4, no_site), nullptr);
  EXPECT_THAT(events, ElementsAre("load", "load", "store"));
}

TEST_F(Observers, SeeNoMoreOfTheAddressesThatTheyHaveCleared) {
  MemoryView view = view_with({block, block + 8});
  for (const std::uint64_t offset : {0, 4, 0, 8})
    EXPECT_NE(view.locate(0, block + offset, 4, no_site), nullptr);
  EXPECT_THAT(events, ElementsAre("load", "load"));
}

TEST_F(Observers, CanLetAKernelGoOnAfterAnInvalidAccess) {
  MemoryView view = view_with(all_addresses);
  ASSERT_EQ(view.locate(0, block + 16, 4, no_site), nullptr);
  const std::byte *data = view.recover(0, block + 16, 4, no_site());
  ASSERT_NE(data, nullptr);
  EXPECT_EQ(*data, std::byte{});
  EXPECT_THAT(events, ElementsAre("invalid"));
}

TEST_F(Observers, SeeTheBarriersAndStepsOfALaunch) {
  GridRunner runner = runner_of(3, false);
  EXPECT_FALSE(runner.step());
  EXPECT_TRUE(runner.step());
  EXPECT_THAT(events,
              ElementsAre("barrier 3 of 0", "barrier 3 of 1", "step", "barrier 3 of 2", "end"));
}

TEST_F(Observers, SeeAFaultWithItsKernelsName) {
  EXPECT_THROW(runner_of(1, true).step(), KernelFault);
  EXPECT_THAT(events, ElementsAre("kernel k: trap"));
}

} // namespace
} // namespace gangway::simulator
