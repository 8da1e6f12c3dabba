/// Work in different streams or queues runs at once. True of the real drivers too, for kernels as
/// small as these.
#include "tests/simulator/driver/with_kernels.hpp"

namespace gangway::harness::any {
namespace {

using enum Lanes::Lane;
using AnyOverlap = WithKernels;

TEST_F(AnyOverlap, FinishesTwoKernelsThatSignalEachOther) {
  Bench bench;
  bench.rally(first, bench.host, 0);
  bench.rally(second, bench.host, 1);
  check(bench.finish(first));
  EXPECT_EQ(bench.words[0], Lanes::rally_length);
  EXPECT_EQ(bench.finish(second), 0);
}

TEST_F(AnyOverlap, RunsThreeKernelsAtOnce) {
  Bench bench;
  for (const Lanes::Lane lane : {first, second, third})
    bench.wait_for_host(lane, bench.host + 8 * Address{lane});
  EXPECT_TRUE(eventually([&] { return bench.words[1] + bench.words[3] + bench.words[5] == 3; }));
  for (const std::size_t word : {0, 2, 4})
    bench.words[word] = 1;
  bench.finish_all();
}

TEST_F(AnyOverlap, LetsACopyEndAKernelThatSpins) {
  Bench bench;
  bench.words[2] = 1;
  check(bench.upload(bench.memory, const_cast<const std::uint32_t *>(bench.words + 2), 4));
  bench.wait_for_host(first, bench.host);
  EXPECT_TRUE(eventually([&] { return bench.words[1] == 1; }));
  bench.copy(second, bench.host, bench.memory, 4);
  EXPECT_EQ(bench.finish(first), 0);
}

} // namespace
} // namespace gangway::harness::any
