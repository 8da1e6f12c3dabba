// The program's queues where threads of Gangway's run them, which is on HSA.
#include "plugin/os/job_queue.hpp"
#include "tests/plugin/device/rig.hpp"

#include <future>
#include <thread>

namespace gangway::testing {
namespace {

using ThreadedQueues = OnEachBackend;
INSTANTIATE_TEST_SUITE_P(, ThreadedQueues, ::testing::Values(Vendor::hsa),
                         [](const auto &test) { return vendor_name(test.param); });

using Words = std::array<std::uint8_t, 4>;

/// Holds up a queue, as a running kernel does, until the promise is kept or destroyed.
std::promise<void> hold(Rig &rig, UserQueues::Queue &queue) {
  std::promise<void> go;
  must(rig.device().user_queues.launch_in_thread(queue, rig.kernel,
                                                 [ready = go.get_future().share()] {
                                                   ready.wait();
                                                   return Result<>{};
                                                 }));
  return go;
}

TEST_P(ThreadedQueues, OneThatIsBusyHoldsUpOnlyThoseThatAreOrderedAfterIt) {
  Rig rig(GetParam(), {});
  UserQueues &queues = rig.device().user_queues;
  UserQueues::Queue &busy = *must(queues.open());
  UserQueues::Queue &follower = *must(queues.open());
  UserQueues::Queue &other = *must(queues.open());
  const DeviceRange block = rig.allocate(pattern(100, 1));
  const Bytes later = pattern(100, 2);
  Bytes before(100);
  Bytes after(100);
  bool is_called = false;

  std::promise<void> go = hold(rig, busy);
  must(queues.upload(busy, block.start, later.data(), 100));
  must(
      queues.call_after(busy, {[](void *flag) { *static_cast<bool *>(flag) = true; }, &is_called}));
  must(queues.order(busy, follower));
  must(queues.download(follower, after.data(), block.start, 100));
  must(queues.download(other, before.data(), block.start, 100));
  must(queues.wait(other));
  must(queues.drain());
  EXPECT_FALSE(must(queues.is_idle(busy)) || must(queues.is_idle(follower)) || is_called);
  go.set_value();
  must(queues.wait_for_all());
  EXPECT_EQ(before, pattern(100, 1));
  EXPECT_EQ(after, later);
  EXPECT_TRUE(is_called);
}

TEST_P(ThreadedQueues, ATemporaryIsReadAtItsCallAndWrittenOnlyIfItHasChanged) {
  Rig rig(GetParam(), {});
  UserQueues &queues = rig.device().user_queues;
  UserQueues::Queue &queue = *must(queues.open());
  const DeviceRange block = rig.allocate(Bytes(4));
  std::promise<void> go = hold(rig, queue);
  Words frame{1, 2, 3, 4};
  must(queues.upload(queue, block.start, frame.data(), 4));
  must(queues.download(queue, frame.data(), block.start, 4));
  frame = {9, 9, 9, 9};
  go.set_value();
  must(queues.wait(queue));
  EXPECT_EQ(rig.download(block), (Bytes{1, 2, 3, 4}));
  EXPECT_EQ(frame, (Words{9, 9, 9, 9}));
}

TEST_P(ThreadedQueues, CopiesOfTheStackKeepTheirOrder) {
  Rig rig(GetParam(), {});
  UserQueues &queues = rig.device().user_queues;
  UserQueues::Queue &queue = *must(queues.open());
  std::array<std::uint8_t, 100'000> large{};
  const DeviceRange sevens = rig.allocate(Bytes(large.size(), 7));
  const DeviceRange zeros = rig.allocate(Bytes(4));
  const DeviceRange seen = rig.allocate(Bytes(8, 1));
  std::promise<void> go = hold(rig, queue);
  Words small{};
  must(queues.download(queue, &small[1], sevens.start, 2));
  must(queues.upload(queue, seen.start, small.data(), 4));
  must(queues.download(queue, small.data(), zeros.start, 4));
  must(queues.download(queue, large.data(), sevens.start, large.size()));
  must(queues.upload(queue, seen.start + 4, &large[50], 4));
  must(queues.download(queue, &large[50], zeros.start, 4));
  go.set_value();
  must(queues.wait(queue));
  EXPECT_EQ(rig.download(seen), (Bytes{0, 7, 7, 0, 7, 7, 7, 7}));
  EXPECT_EQ(small, Words{});
  EXPECT_EQ(large[49] - large[50], 7);
}

TEST_P(ThreadedQueues, SeveralThreadsGetWhatThePlainOrderGives) {
  Rig rig(GetParam(), {});
  UserQueues &queues = rig.device().user_queues;
  std::array<std::jthread, 6> threads;
  for (std::size_t key = 0; key < threads.size(); ++key)
    threads.at(key) = std::jthread([&, key] {
      UserQueues::Queue &queue = *must(queues.open());
      Bytes bytes = pattern(300, key);
      Bytes expected = bytes;
      const Bytes constant = pattern(7, key);
      const DeviceRange block = rig.allocate(Bytes(bytes.size()));
      const DeviceRange other = rig.allocate(constant);
      for (int round = 0; round < 10; ++round) {
        must(queues.upload(queue, block.start, bytes.data(), block.size));
        must(
            queues.launch_in_thread(queue, rig.kernel, [&] { return rig.mix(block, other, key); }));
        must(queues.download(queue, bytes.data(), block.start, block.size));
        mix_on_host(expected, constant, key);
      }
      must(queues.close(queue));
      EXPECT_EQ(bytes, expected);
    });
}

TEST_P(ThreadedQueues, AFailureIsToldOnceAndThenGivenToEveryCall) {
  Rig rig(GetParam(), {});
  UserQueues &queues = rig.device().user_queues;
  int reports = 0;
  UserQueues::Queue &queue = *must(queues.open([&](const Failure &) { ++reports; }));
  const DeviceRange block = rig.allocate(Bytes(4));
  const Bytes ones(4, 1);
  std::promise<void> go = hold(rig, queue);
  must(queues.launch_in_thread(queue, rig.kernel, []() -> Result<> {
    return std::unexpected(Failure::found(Cause::other, "it fails", ""));
  }));
  must(queues.upload(queue, block.start, ones.data(), 4));
  go.set_value();
  const Result<> waited = queues.wait(queue);
  ASSERT_FALSE(waited);
  EXPECT_EQ(waited.error().kernel, "mix");
  EXPECT_EQ(reports, 1);
  EXPECT_FALSE(queues.is_idle(queue).has_value() || queues.drain() ||
               queues.upload(queue, block.start, ones.data(), 4));
  EXPECT_EQ(rig.download(block), Bytes(4));
}

TEST(JobQueue, RunsMoreJobsThanItHoldsInOrder) {
  JobQueue jobs;
  std::uint64_t last = 0;
  for (std::uint64_t number = 1; number <= 3 * JobQueue::most_jobs; ++number) {
    const auto job = [&last, number] {
      EXPECT_EQ(++last, number);
      return Result<>{};
    };
    ASSERT_EQ(must(jobs.add(job)), number);
    ASSERT_LE(number - must(jobs.finished()), JobQueue::most_jobs + 1);
  }
  must(jobs.wait_for(3 * JobQueue::most_jobs));
  EXPECT_EQ(last, 3 * JobQueue::most_jobs);
}

} // namespace
} // namespace gangway::testing
