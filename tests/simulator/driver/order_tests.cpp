/// Streams, events and callbacks: what waits for what. True of a real driver too.
#include "tests/simulator/driver/sample_kernels.hpp"

#include <atomic>
#include <thread>

namespace gangway::harness {
namespace {

class Order : public OnDevice {
protected:
  /// Holds up `first`, queues a kernel there, calls `between`, and queues one on `second`.
  void
  expect_in_order(CUstream first, CUstream second, const std::function<void()> &between = [] {}) {
    Gate gate(kernels, first);
    check(kernels.append(first, word, 1));
    between();
    check(kernels.append(second, word, 2));
    EXPECT_TRUE(is_held_up(second));
    EXPECT_EQ(pinned[0], 0);
    gate.open();
    check(cuStreamSynchronize(second));
    EXPECT_EQ(pinned[0], 12);
  }

  void
  expect_overtaking(CUstream first, CUstream second, const std::function<void()> &between = [] {}) {
    Gate gate(kernels, first);
    between();
    check(kernels.append(second, word, 2));
    check(cuStreamSynchronize(second));
    EXPECT_EQ(pinned[0], 2);
    EXPECT_EQ(cuStreamQuery(first), CUDA_ERROR_NOT_READY);
  }

  CUdeviceptr word = pinned.device_address();
  Stream blocking;
  Stream other_blocking;
  Stream non_blocking{CU_STREAM_NON_BLOCKING};
  Event event;
};

TEST_F(Order, LegacyFollowsBlocking) { expect_in_order(blocking, nullptr); }
TEST_F(Order, BlockingFollowsLegacy) { expect_in_order(nullptr, blocking); }
TEST_F(Order, LegacyHasAnExplicitHandle) {
  expect_in_order(blocking, reinterpret_cast<CUstream>(legacy_stream_handle));
}
TEST_F(Order, LegacyFollowsAThreadsOwnStream) {
  expect_in_order(reinterpret_cast<CUstream>(per_thread_stream_handle), nullptr);
}
TEST_F(Order, BlockingOvertakesAThreadsOwnStream) {
  expect_overtaking(reinterpret_cast<CUstream>(per_thread_stream_handle), blocking);
}
TEST_F(Order, AReleaseWaitsForEveryStream) {
  CUdeviceptr block{};
  check(cuMemAlloc_v2(&block, 4));
  check(kernels.append(non_blocking, word, 7));
  check(cuMemFree_v2(block));
  EXPECT_EQ(pinned[0], 7);
}
TEST_F(Order, LegacyWorkJoinsTwoBlockingStreams) {
  expect_in_order(blocking, other_blocking,
                  [&] { check(cuMemsetD8Async(memory.address(), 0, 4, nullptr)); });
}
TEST_F(Order, BlockingOvertakesBlocking) { expect_overtaking(blocking, other_blocking); }
TEST_F(Order, NonBlockingOvertakesLegacy) { expect_overtaking(nullptr, non_blocking); }
TEST_F(Order, LegacyOvertakesNonBlocking) { expect_overtaking(non_blocking, nullptr); }

TEST_F(Order, ACopyWithoutAStreamFollowsBlockingStreams) {
  check(kernels.append(blocking, memory.address(), 7));
  check(kernels.append(other_blocking, memory.address() + 4, 8));
  std::uint32_t words[2] = {};
  check(cuMemcpyDtoH_v2(words, memory.address(), sizeof words));
  EXPECT_THAT(words, testing::ElementsAre(7, 8));
}

TEST_F(Order, WaitingForTheContextWaitsForEveryStream) {
  check(kernels.append(blocking, word, 1));
  check(kernels.append(non_blocking, word + 4, 2));
  check(cuCtxSynchronize());
  EXPECT_EQ(pinned[0], 1);
  EXPECT_EQ(pinned[1], 2);
}

TEST_F(Order, WorkOutlivesItsStream) {
  CUstream stream{};
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  Gate gate(kernels, stream);
  check(kernels.append(stream, word, 1));
  check(cuStreamDestroy_v2(stream));
  EXPECT_EQ(pinned[0], 0);
  gate.open();
  check(cuCtxSynchronize());
  EXPECT_EQ(pinned[0], 1);
}

TEST_F(Order, ThreadsShareAContextAndAStream) {
  const auto count_up = [&] {
    cuCtxSetCurrent(context);
    for (int round = 0; round < 2; ++round) {
      EXPECT_EQ(kernels.append(blocking, memory.address(), 1), CUDA_SUCCESS);
      EXPECT_EQ(cuStreamSynchronize(blocking), CUDA_SUCCESS);
    }
  };
  std::vector<std::jthread> threads(4);
  for (std::jthread &thread : threads)
    thread = std::jthread(count_up);
  threads.clear();
  EXPECT_EQ(memory.first_word(), 11111111);
}

TEST_F(Order, UnknownFlagsAreRefused) {
  CUstream stream{};
  CUevent created{};
  EXPECT_EQ(cuStreamCreate(&stream, 0x100), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuEventCreate(&created, 0x100), CUDA_ERROR_INVALID_VALUE);
}

class Events : public Order {};

TEST_F(Events, OrderTwoStreams) {
  expect_in_order(blocking, non_blocking, [&] {
    check(cuEventRecord(event, blocking));
    check(cuStreamWaitEvent(non_blocking, event, 0));
  });
}

TEST_F(Events, AWaitKeepsItsSnapshotWhenTheEventIsRecordedAgain) {
  expect_in_order(blocking, non_blocking, [&] {
    check(cuEventRecord(event, blocking));
    check(cuStreamWaitEvent(non_blocking, event, 0));
    check(cuEventRecord(event, other_blocking));
    EXPECT_EQ(cuEventSynchronize(event), CUDA_SUCCESS);
  });
}

TEST_F(Events, AWaitOutlivesItsEvent) {
  expect_in_order(blocking, non_blocking, [&] {
    const Event brief(CU_EVENT_DISABLE_TIMING);
    check(cuEventRecord(brief, blocking));
    check(cuStreamWaitEvent(non_blocking, brief, 0));
  });
}

TEST_F(Events, ARecordLeavesOutLaterWork) {
  check(cuEventRecord(event, blocking));
  expect_overtaking(blocking, non_blocking,
                    [&] { check(cuStreamWaitEvent(non_blocking, event, 0)); });
}

TEST_F(Events, OneNeverRecordedIsComplete) {
  EXPECT_EQ(cuEventQuery(event), CUDA_SUCCESS);
  EXPECT_EQ(cuEventSynchronize(event), CUDA_SUCCESS);
  expect_overtaking(blocking, non_blocking, [&] {
    check(cuStreamWaitEvent(non_blocking, event, 0));
    check(cuEventRecord(event, blocking));
  });
}

TEST_F(Events, OneOnTheLegacyStreamFollowsBlockingStreams) {
  expect_in_order(blocking, non_blocking, [&] {
    check(cuEventRecord(event, nullptr));
    check(cuStreamWaitEvent(non_blocking, event, 0));
  });
}

TEST_F(Events, AreNotReadyUntilTheirWorkIsDone) {
  const Event end(CU_EVENT_BLOCKING_SYNC);
  float milliseconds = -1;
  check(cuEventRecord(event, blocking));
  Gate gate(kernels, blocking);
  check(kernels.append(blocking, word, 1));
  check(cuEventRecord(end, blocking));
  EXPECT_EQ(cuEventQuery(end), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, event, end), CUDA_ERROR_NOT_READY);
  gate.open();
  check(cuEventSynchronize(end));
  EXPECT_EQ(pinned[0], 1);
  EXPECT_EQ(cuEventQuery(end), CUDA_SUCCESS);
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, event, end), CUDA_SUCCESS);
  EXPECT_GT(milliseconds, 0);
}

TEST_F(Events, HaveNoTimeUnlessRecordedWithTiming) {
  const Event never;
  const Event untimed(CU_EVENT_DISABLE_TIMING);
  check(cuEventRecord(event, blocking));
  check(cuEventRecord(untimed, blocking));
  check(cuStreamSynchronize(blocking));
  float milliseconds = 0;
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, event, never), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, event, untimed), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Events, AreRecordedInTheirOwnContextButAwaitedInAny) {
  CUcontext foreign{};
  check(cuCtxCreate_v2(&foreign, 0, 0));
  {
    const Stream foreign_stream;
    EXPECT_EQ(cuEventRecord(event, foreign_stream), CUDA_ERROR_INVALID_HANDLE);
    check(cuCtxPushCurrent_v2(context));
    check(kernels.append(blocking, word, 1));
    check(cuEventRecord(event, blocking));
    check(cuCtxPopCurrent_v2(nullptr));
    EXPECT_EQ(cuStreamWaitEvent(foreign_stream, event, 0), CUDA_SUCCESS);
    EXPECT_EQ(cuStreamSynchronize(foreign_stream), CUDA_SUCCESS);
    EXPECT_EQ(pinned[0], 1);
  }
  check(cuCtxDestroy_v2(foreign));
}

class Callbacks : public Order {};

TEST_F(Callbacks, RunInTheirPlaceInTheStream) {
  const auto function = [](void *data) {
    auto *digits = static_cast<volatile std::uint32_t *>(data);
    *digits = *digits * 10 + 2;
  };
  const auto callback = [](CUstream, CUresult status, void *data) {
    auto *digits = static_cast<volatile std::uint32_t *>(data);
    *digits = *digits * 10 + (status == CUDA_SUCCESS ? 4 : 0);
  };
  check(kernels.append(blocking, word, 1));
  check(cuLaunchHostFunc(blocking, function, pinned.data()));
  check(kernels.append(blocking, word, 3));
  check(cuStreamAddCallback(blocking, callback, pinned.data(), 0));
  check(cuStreamSynchronize(blocking));
  EXPECT_EQ(pinned[0], 1234);
}

TEST_F(Callbacks, NeedNoWaitAndAreToldTheirStream) {
  std::atomic<CUstream> told = nullptr;
  check(kernels.append(blocking, word, 1));
  check(cuStreamAddCallback(
      blocking,
      [](CUstream stream, CUresult, void *data) {
        *static_cast<std::atomic<CUstream> *>(data) = stream;
      },
      &told, 0));
  EXPECT_TRUE(eventually([&] { return told == blocking; }));
  EXPECT_EQ(pinned[0], 1);
}

TEST_F(Callbacks, HoldUpOnlyTheirOwnStream) {
  std::atomic<bool> released = false;
  check(cuLaunchHostFunc(
      blocking,
      [](void *data) {
        eventually([&] { return static_cast<std::atomic<bool> *>(data)->load(); });
      },
      &released));
  EXPECT_EQ(kernels.append(blocking, word, 1), CUDA_SUCCESS);
  EXPECT_TRUE(is_held_up(blocking));
  EXPECT_EQ(kernels.append(non_blocking, word, 2), CUDA_SUCCESS);
  EXPECT_EQ(cuStreamSynchronize(non_blocking), CUDA_SUCCESS);
  released = true;
  check(cuStreamSynchronize(blocking));
  EXPECT_EQ(pinned[0], 21);
}

TEST(MemoryInStreams, ServesTheWorkBetweenItsAllocationAndRelease) {
  const Bench bench;
  const Stream stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr word{};
  check(cuMemAllocAsync(&word, 4, stream));
  check(cuMemsetD8Async(word, 0, 4, stream));
  check(bench.kernels.append(stream, word, 7));
  check(cuMemcpyPeerAsync(bench.memory.address(), bench.context, word, bench.context, 4, stream));
  check(cuMemFreeAsync(word, stream));
  check(cuStreamSynchronize(stream));
  EXPECT_EQ(bench.memory.first_word(), 7);
}

} // namespace
} // namespace gangway::harness
