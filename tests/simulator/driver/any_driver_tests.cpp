/// What CUDA and HSA both promise. True of the real drivers too.
#include "tests/simulator/driver/with_kernels.hpp"

#include <sys/wait.h>

#include <algorithm>

namespace gangway::harness::any {
namespace {

using enum Lanes::Lane;
using AnyDriver = WithKernels;

TEST_F(AnyDriver, AnswersNothingBeforeItIsStarted) {
  in_new_process([] {
    int count = 0;
    EXPECT_EQ(count_devices(count), driver.not_started);
    check(start_driver());
    check(start_driver());
    check(count_devices(count));
    EXPECT_GE(count, 1);
  });
}

TEST_F(AnyDriver, ServesTheParentButNotAForkedChild) {
  in_new_process([] {
    Bench bench;
    const pid_t child = fork();
    // Large, because a real driver carves small blocks from memory that it already has.
    if (Address address = 0; child == 0)
      _exit(bench.allocate(&address, 16 << 20) == driver.in_a_child ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    bench.append(first, bench.memory, 4);
    check(bench.finish(first));
    EXPECT_EQ(bench.memory.word(), 4);
  });
}

TEST_F(AnyDriver, RefusesAnAllocationOfNothingOrTooMuchWithoutHarm) {
  const Gpu gpu;
  Address address = 0;
  EXPECT_EQ(gpu.allocate(&address, 0), driver.bad_argument);
  EXPECT_EQ(gpu.allocate(nullptr, 16), driver.bad_argument);
  EXPECT_EQ(gpu.allocate(&address, 2 * gpu.total_bytes()), driver.too_large);
  EXPECT_NE(gpu.allocate(&address, SIZE_MAX), 0);
  EXPECT_EQ(Block(gpu, 4, 1).word(), 0x01010101);
}

TEST_F(AnyDriver, FreesAnAllocationOnceAndByItsStart) {
  const Gpu gpu;
  Address address = 0;
  check(gpu.allocate(&address, 1024));
  EXPECT_EQ(address % 256, 0);
  EXPECT_EQ(gpu.release(address + 512), driver.not_allocated);
  EXPECT_EQ(gpu.release(address), 0);
  EXPECT_EQ(gpu.release(address), driver.not_allocated);
}

TEST_F(AnyDriver, CopiesEveryByteAtOddSizesAndOffsets) {
  Bench bench;
  for (const std::size_t bytes : {1, 7, 4097, 3000001}) {
    std::vector<unsigned char> expected(bytes + 8, 0xaa);
    for (std::size_t index = 0; index < bytes; ++index)
      expected[5 + index] = static_cast<unsigned char>(index % 251);
    const Block source(bench, bytes + 3);
    const Block target(bench, bytes + 8, 0xaa);
    check(bench.upload(source + 3, &expected[5], bytes));
    bench.copy(first, target + 5, source + 3, bytes);
    check(bench.finish(first));
    std::vector<unsigned char> found(bytes + 8);
    check(bench.download(found.data(), target, found.size()));
    EXPECT_TRUE(found == expected) << bytes;
  }
}

TEST_F(AnyDriver, DoesNothingForACopyOfNoBytes) {
  const Gpu gpu;
  const Block block(gpu, 4);
  std::uint32_t word = 5;
  EXPECT_EQ(gpu.upload(block, &word, 0), 0);
  EXPECT_EQ(gpu.download(&word, block, 0), 0);
  EXPECT_EQ(word, 5);
  EXPECT_EQ(block.word(), 0);
}

TEST_F(AnyDriver, LetsAKernelReachTheProgramsMemoryOnceItIsPinned) {
  alignas(4096) static std::uint32_t words[2048];
  Bench bench;
  words[2047] = 4;
  bench.append(first, bench.pin(words, sizeof words) + sizeof words - 4, 5);
  check(bench.finish(first));
  EXPECT_EQ(words[2047], 45);
  bench.unpin(words);
}

TEST_F(AnyDriver, RunsAKernelBesideTheHostWithNoCallToStartIt) {
  Bench bench;
  bench.wait_for_host(first, bench.host);
  EXPECT_TRUE(eventually([&] { return bench.words[1] == 1; }));
  EXPECT_TRUE(is_held_up(bench, first));
  bench.words[0] = 1;
  EXPECT_EQ(bench.finish(first), 0);
}

TEST_F(AnyDriver, FinishesWorkThatIsOnlyPolled) {
  Bench bench;
  EXPECT_TRUE(bench.is_idle(first));
  bench.append(first, bench.host, 1);
  EXPECT_TRUE(eventually([&] { return bench.is_idle(first); }));
  EXPECT_EQ(bench.words[0], 1);
}

TEST_F(AnyDriver, KeepsKernelsAndCopiesInTheOrderThatItIsGiven) {
  Bench bench;
  bench.words[0] = 1;
  bench.copy(first, bench.memory, bench.host, 4);
  bench.append(first, bench.memory, 2);
  bench.copy(first, bench.memory + 4, bench.memory, 4);
  bench.append(first, bench.memory + 4, 3);
  bench.append(first, bench.memory + 4, 4);
  bench.copy(first, bench.host + 4, bench.memory, 8);
  check(bench.finish(first));
  EXPECT_EQ(bench.words[1], 12);
  EXPECT_EQ(bench.words[2], 1234);
}

TEST_F(AnyDriver, HoldsWorkUpBehindItsOwnLaneOrAMarkOfAnother) {
  for (const Lanes::Lane later : {first, second}) {
    Bench bench;
    Gate gate(bench, first);
    bench.append(first, bench.host, 1);
    if (later != first)
      bench.follow(later, bench.mark(first));
    bench.append(later, bench.host, 2);
    EXPECT_TRUE(is_held_up(bench, later));
    EXPECT_EQ(bench.words[0], 0);
    gate.open();
    check(bench.finish(later));
    EXPECT_EQ(bench.words[0], 12);
  }
}

TEST_F(AnyDriver, LetsKernelsAndCopiesPassARunningKernelOfAnotherLane) {
  Bench bench;
  const Gate gate(bench, first);
  bench.append(second, bench.memory, 2);
  bench.copy(second, bench.host, bench.memory, 4);
  check(bench.finish(second));
  EXPECT_EQ(bench.words[0], 2);
  EXPECT_FALSE(bench.is_idle(first));
}

TEST_F(AnyDriver, ReportsABadAddressAndRunsNothingBehindIt) {
  in_new_process([] {
    Bench bench;
    Gate gate(bench, first);
    bench.append(first, 0, 1);
    bench.append(first, bench.host, 1);
    gate.open();
    EXPECT_EQ(bench.finish(first), driver.bad_address);
    EXPECT_EQ(bench.words[0], 0);
  });
}

TEST_F(AnyDriver, ReportsATrap) {
  in_new_process([] {
    Bench bench;
    bench.trap(first);
    const int code = bench.finish(first);
    EXPECT_NE(std::ranges::count(driver.trap, code), 0) << code;
  });
}

} // namespace
} // namespace gangway::harness::any
