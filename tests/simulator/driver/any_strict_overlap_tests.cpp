/// How both software drivers overlap kernels, count them, and skip them.
#include "tests/simulator/driver/counted_process.hpp"
#include "tests/simulator/driver/with_kernels.hpp"

#include <chrono>
#include <ctime>

namespace gangway::harness::any {
namespace {

using namespace std::chrono_literals;
using enum Lanes::Lane;
using AnySoftwareOverlap = WithKernels;
using AnySkippedKernel = WithKernels;

constexpr std::uint32_t plays_alone = 2;

/// The most kernels that a new process had in progress. A test may call this once.
std::uint64_t kernels_at_once(const Process &process, const std::function<void()> &body) {
  return counts_of_process(process, body)["kernels_at_once"];
}

TEST_F(AnySoftwareOverlap, StartsWhatMayRunBesideALongKernelAndNothingElse) {
  Bench bench;
  int left_alone = 0;
  for (int attempt = 0; attempt < 40; ++attempt) {
    for (const std::size_t word : {0, 1, 2})
      bench.words[word] = 0;
    bench.words[3] = 7;
    bench.copy(second, bench.memory, bench.host + 12, 4);
    bench.copy_word(second, bench.host + 4, bench.memory);
    bench.copy(third, bench.host + 8, bench.host + 12, 4);
    bench.rally(first, bench.host, plays_alone);
    check(bench.finish(first));
    EXPECT_EQ(bench.words[1], 7);
    // On a busy machine the copy may have started unasked.
    left_alone += bench.words[2] == 0 ? 1 : 0;
    bench.finish_all();
  }
  EXPECT_GE(left_alone, 10);
}

TEST_F(AnySoftwareOverlap, CountsKernelsThatMeet) {
  const auto body = [] {
    Bench bench;
    bench.rally(first, bench.memory, 0);
    bench.rally(second, bench.memory, 1);
    bench.append(first, bench.host, 1);
    bench.follow(first, bench.mark(second));
    bench.append(first, bench.host, 2);
    bench.finish_all();
  };
  EXPECT_EQ(kernels_at_once({}, body), 2);
}

TEST_F(AnySoftwareOverlap, CountsKernelsInOrderAsOne) {
  const auto body = [] {
    Bench bench;
    bench.rally(first, bench.memory, plays_alone);
    bench.rally(first, bench.memory + 4, plays_alone);
    bench.follow(second, bench.mark(first));
    bench.rally(second, bench.memory + 8, plays_alone);
    bench.finish_all();
  };
  EXPECT_EQ(kernels_at_once({}, body), 1);
}

TEST_F(AnySkippedKernel, DoesNothingButCopiesAreMadeUnasked) {
  in_new_process({{"GANGWAY_SIM_KERNEL_TIME=0"}, {"software device: kernels are not executed"}},
                 [] {
                   Bench bench;
                   bench.words[0] = 4;
                   bench.copy(first, bench.memory, bench.host, 4);
                   bench.append(first, bench.memory, 1);
                   bench.trap(first);
                   bench.copy(first, bench.host + 4, bench.memory, 4);
                   EXPECT_EQ(bench.words[1], 4);
                   EXPECT_TRUE(bench.is_idle(first));
                 });
}

TEST_F(AnySkippedKernel, HoldsItsLaneUpWhileTheHostSleeps) {
  const auto body = [] {
    Bench bench;
    const auto start = std::chrono::steady_clock::now();
    const std::clock_t work_before = std::clock();
    bench.trap(first);
    bench.trap(first);
    bench.follow(second, bench.mark(first));
    bench.trap(second);
    check(bench.finish(second));
    EXPECT_GE(std::chrono::steady_clock::now() - start, 300ms);
    EXPECT_LT(std::clock() - work_before, CLOCKS_PER_SEC / 10);
  };
  EXPECT_EQ(kernels_at_once({{"GANGWAY_SIM_KERNEL_TIME=100 ms"}}, body), 1);
}

TEST_F(AnySkippedKernel, OverlapsThoseOfOtherLanesAndTheirCopies) {
  const auto body = [] {
    // The kernels outlast the process, so nothing may wait for them.
    static Bench &bench = *new Bench;
    bench.words[0] = 4;
    bench.trap(first);
    bench.trap(second);
    bench.copy(third, bench.host + 4, bench.host, 4);
    check(bench.finish(third));
    EXPECT_EQ(bench.words[1], 4);
    bench.trap(third);
    EXPECT_TRUE(is_held_up(bench, first));
  };
  EXPECT_EQ(kernels_at_once({{"GANGWAY_SIM_KERNEL_TIME=3600s"}}, body), 3);
}

} // namespace
} // namespace gangway::harness::any
