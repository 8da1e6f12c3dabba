#include "simulator/engine/worker_pool.hpp"

#include <gmock/gmock.h>

#include <latch>
#include <set>
#include <thread>

namespace gangway::simulator {
namespace {

using namespace std::chrono_literals;

class WorkerPoolTest : public testing::Test {
protected:
  /// A pool whose launch has lasted long enough to be shared.
  WorkerPool warmed_up(unsigned threads) {
    WorkerPool pool(view, threads);
    pool.take_turns(1, [](std::size_t, MemoryView &) {
      std::this_thread::sleep_for(2ms);
      return false;
    });
    return pool;
  }

  AddressSpace memory;
  MemoryView view{memory, [](const Range &, bool) { return nullptr; }, false};
};

TEST_F(WorkerPoolTest, OfOneGivesEachTeamOneRoundInOrder) {
  std::vector<std::size_t> order;
  warmed_up(1).take_turns(4, [&, caller = std::this_thread::get_id()](std::size_t team, auto &) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    order.push_back(team);
    return true;
  });
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 2, 3));
}

TEST_F(WorkerPoolTest, RunsTeamsAtOnceEachWithItsOwnView) {
  WorkerPool pool = warmed_up(3);
  for (int turn = 0; turn < 50; ++turn) {
    std::latch meeting(3);
    std::array<MemoryView *, 3> views{};
    pool.take_turns(3, [&](std::size_t team, MemoryView &own) {
      views.at(team) = &own;
      meeting.arrive_and_wait();
      return false;
    });
    EXPECT_EQ(std::set(views.begin(), views.end()).size(), 3);
  }
}

TEST_F(WorkerPoolTest, GivesEachOfManyTeamsATurn) {
  WorkerPool pool = warmed_up(4);
  std::array<int, 100> rounds{};
  for (int turn = 0; turn < 50; ++turn)
    pool.take_turns(rounds.size(), [&](std::size_t team, MemoryView &) {
      ++rounds.at(team);
      return false;
    });
  EXPECT_THAT(rounds, testing::Each(50));
}

TEST_F(WorkerPoolTest, EndsTheTurnOfATeamThatAlwaysHasMoreToDo) {
  std::array<long, 5> rounds{};
  warmed_up(2).take_turns(rounds.size(), [&](std::size_t team, MemoryView &) {
    ++rounds.at(team);
    return true;
  });
  EXPECT_THAT(rounds, testing::Each(testing::Gt(0)));
}

TEST_F(WorkerPoolTest, ThrowsTheFirstTeamsFaultOnceAllHaveStopped) {
  std::latch meeting(3);
  std::atomic<bool> last_has_stopped = false;
  const auto round = [&](std::size_t team, MemoryView &) {
    meeting.arrive_and_wait();
    if (team == 0)
      return false;
    std::this_thread::sleep_for(team == 1 ? 10ms : 0ms);
    last_has_stopped = last_has_stopped || team == 1;
    throw std::runtime_error(std::to_string(team));
  };
  EXPECT_THAT([&] { warmed_up(3).take_turns(3, round); },
              testing::ThrowsMessage<std::runtime_error>("1"));
  EXPECT_TRUE(last_has_stopped);
}

TEST_F(WorkerPoolTest, LetsEveryThreadForgetMemoryThatWasReleased) {
  WorkerPool pool = warmed_up(2);
  const std::uint64_t block =
      memory.allocate(MemoryKind::device, nullptr, 8).value_or(Range{}).start;
  const auto expect_reachable = [&](bool reachable) {
    std::latch meeting(2);
    pool.take_turns(2, [&](std::size_t, MemoryView &own) {
      meeting.arrive_and_wait();
      EXPECT_EQ(own.look_up(0, block, 8) != nullptr, reachable);
      return false;
    });
  };
  expect_reachable(true);
  memory.release(block);
  expect_reachable(false);
}

} // namespace
} // namespace gangway::simulator
