#include "plugin/os/parallel_copy.hpp"

#include <gtest/gtest.h>

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <future>

namespace gangway {
namespace {

class ParallelCopies : public ::testing::Test {
protected:
  void SetUp() override {
    cpu_set_t cores;
    ASSERT_EQ(sched_getaffinity(0, sizeof cores, &cores), 0);
    if (CPU_COUNT(&cores) < 2)
      GTEST_SKIP() << "it needs two cores";
    ASSERT_NE(ParallelCopy::of_process(), nullptr);
    EXPECT_EQ(ParallelCopy::of_process()->threads(),
              std::min<std::size_t>(CPU_COUNT(&cores), ParallelCopy::most_threads));
  }
};

/// Whether the copy moves its own bytes, and leaves their neighbours alone.
bool copies_exactly(std::size_t bytes, std::size_t to_offset, std::size_t from_offset,
                    Stores stores) {
  constexpr std::size_t margin = 128;
  std::vector<std::uint8_t> from(bytes + margin);
  for (std::size_t index = 0; index < from.size(); ++index)
    from[index] = static_cast<std::uint8_t>(1 + (index + bytes) % 251);
  std::vector<std::uint8_t> to(bytes + margin);
  std::vector<std::uint8_t> expected = to;
  std::copy_n(&from[from_offset], bytes, &expected[to_offset]);
  ParallelCopy::of_process()->copy(&to[to_offset], &from[from_offset], bytes, stores);
  return to == expected;
}

TEST_F(ParallelCopies, KeepEveryByteAtOddSizesAndAddresses) {
  for (const Stores stores : {Stores::cached, Stores::non_temporal})
    for (const std::size_t bytes : {0, 1, 63, 64, 65, 127, 262143, 262144, 262145, 1000003})
      for (const std::size_t to : {0, 1, 16, 47, 63})
        for (const std::size_t from : {0, 5})
          EXPECT_TRUE(copies_exactly(bytes, to, from, stores)) << bytes << " at " << to;
}

TEST_F(ParallelCopies, ServeSeveralCallersAtOnce) {
  std::array<std::future<bool>, 4> callers;
  for (std::size_t caller = 0; caller < callers.size(); ++caller)
    callers[caller] = std::async(std::launch::async, [caller] {
      bool is_right = true;
      for (std::size_t round = 0; round < 10; ++round)
        is_right &= copies_exactly(900000 + 1000 * caller + round, round, caller, Stores::cached);
      return is_right;
    });
  for (std::future<bool> &caller : callers)
    EXPECT_TRUE(caller.get());
}

TEST_F(ParallelCopies, AreNotOfferedToAForkedChild) {
  const pid_t child = fork();
  if (child == 0)
    _exit(ParallelCopy::of_process() == nullptr ? 0 : 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(copies_exactly(1000003, 1, 2, Stores::cached));
}

} // namespace
} // namespace gangway
