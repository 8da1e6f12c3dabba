#include "plugin/core/mutex.hpp"

#include <gtest/gtest.h>

#include <mutex>
#include <thread>
#include <vector>

namespace gangway {
namespace {

TEST(Mutex, LetsOneThreadInAtATimeAndAllInTheEnd) {
  constexpr int threads = 8;
  constexpr int rounds = 2000;
  Mutex mutex;
  int count = 0;
  {
    std::vector<std::jthread> all(threads);
    for (std::jthread &thread : all)
      thread = std::jthread([&] {
        for (int round = 0; round < rounds; ++round) {
          const std::scoped_lock lock(mutex);
          const int before = count;
          // Long enough for the others to stop spinning.
          if (round % 100 == 0)
            usleep(200);
          count = before + 1;
        }
      });
  }
  EXPECT_EQ(count, threads * rounds);
}

} // namespace
} // namespace gangway
