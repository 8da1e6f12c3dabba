/// Mistakes in host code that a GPU often forgives, and the software driver must not.
#include "tests/simulator/driver/sample_kernels.hpp"

#include <atomic>

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace gangway::harness {
namespace {

using testing::AnyOf;

bool is_readable(const void *address) {
  const int file = memfd_create("probe", 0);
  const bool was_read = write(file, address, 1) == 1;
  close(file);
  return was_read;
}

class MissingWait : public OnDevice {
protected:
  /// Queued work starts unasked after 10 ms, which can pass between any two calls on a busy
  /// machine. A driver that starts work early fails every attempt, and a right one hardly any.
  void expect_mostly(const std::function<bool()> &is_stale) {
    int stale = 0;
    for (int attempt = 0; attempt < 40; ++attempt) {
      check(cuMemsetD8_v2(memory.address(), 0, 64));
      check(cuCtxSynchronize());
      pinned[0] = 0;
      stale += is_stale() ? 1 : 0;
      check(cuCtxSynchronize());
    }
    EXPECT_GE(stale, 10);
  }

  /// Reads device memory without waiting for any other stream.
  std::uint32_t peek(std::size_t offset = 0) {
    check(cuMemcpyDtoHAsync_v2(pinned.data() + 2, memory.address() + offset, 4, spy));
    check(cuStreamSynchronize(spy));
    return pinned[2];
  }

  Stream stream;
  Stream spy{CU_STREAM_NON_BLOCKING};
};

TEST_F(MissingWait, BeforeReusingAPageableSourceOfAnAsynchronousCopy) {
  std::vector<std::uint32_t> words(32 << 10);
  const DeviceMemory large(4 * words.size());
  expect_mostly([&] {
    words[0] = 0;
    check(cuMemcpyHtoDAsync_v2(large.address(), words.data(), 4 * words.size(), stream));
    words[0] = 5;
    return large.first_word() == 5;
  });
}

TEST_F(MissingWait, IsNoneBeforeReusingASmallPageableSource) {
  std::uint32_t word = 7;
  check(cuMemcpyHtoDAsync_v2(memory.address(), &word, 4, stream));
  word = 5;
  EXPECT_EQ(memory.first_word(), 7);
}

TEST_F(MissingWait, AfterAPageableUpload) {
  expect_mostly([&] {
    const std::uint32_t word = 5;
    check(cuMemcpyHtoD_v2(memory.address(), &word, 4));
    return peek() == 0;
  });
}

TEST_F(MissingWait, AfterAMemsetOrACopyWithinTheDevice) {
  expect_mostly([&] {
    check(cuMemsetD8_v2(memory.address(), 1, 4));
    check(cuMemcpyDtoD_v2(memory.address() + 4, memory.address(), 4));
    return peek(4) == 0 && peek(0) == 0;
  });
}

TEST_F(MissingWait, BetweenBlockingStreams) {
  const Stream second;
  expect_mostly([&] {
    check(kernels.append(stream, memory.address(), 1));
    check(kernels.append(second, memory.address(), 2));
    check(cuStreamSynchronize(second));
    return memory.first_word() == 21;
  });
}

class StrictMemory : public OnDevice {};

TEST_F(StrictMemory, CopiesWithinTheDeviceAndMemsetsAreCheckedToTheByte) {
  const DeviceMemory small(5);
  EXPECT_EQ(cuMemcpyDtoD_v2(memory.address(), small.address(), 6), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD8Async(small.address() + 1, 0, SIZE_MAX, nullptr), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(StrictMemory, ADeviceAddressIsNoHostAddress) {
  auto *not_host = reinterpret_cast<void *>(memory.address() + 8);
  EXPECT_EQ(cuMemcpyHtoD_v2(memory.address(), not_host, 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoH_v2(not_host, memory.address(), 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFreeHost(reinterpret_cast<void *>(memory.address())), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree_v2(pinned.device_address()), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(StrictMemory, OnlyTheCallThatGccReliesOnClearsPinnedMemory) {
  void *cleared = nullptr;
  void *junk = nullptr;
  check(cuMemHostAlloc(&cleared, 8, 0));
  check(cuMemAllocHost_v2(&junk, 8));
  EXPECT_EQ(*static_cast<std::uint64_t *>(cleared), 0);
  EXPECT_EQ(*static_cast<std::uint64_t *>(junk), 0xf7f7f7f7f7f7f7f7);
  check(cuMemFreeHost(cleared));
  check(cuMemFreeHost(junk));
}

TEST_F(StrictMemory, PagesThatAKernelCouldNotWriteCannotBeRegistered) {
  constexpr std::size_t page = 4096;
  void *pages = mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_EQ(mprotect(static_cast<char *>(pages) + page, page, PROT_READ), 0);
  EXPECT_EQ(cuMemHostRegister_v2(pages, 3 * page, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemHostRegister_v2(pages, page, 0), CUDA_SUCCESS);
  check(cuMemHostUnregister(pages));
  munmap(pages, 3 * page);
}

TEST_F(StrictMemory, AModulesVariableCannotBeFreed) {
  CUdeviceptr numbers{};
  check(cuModuleGetGlobal_v2(&numbers, nullptr, kernels.module, "numbers"));
  EXPECT_EQ(cuMemFree_v2(numbers), CUDA_ERROR_INVALID_VALUE);
}

class Handles : public OnDevice {};

TEST_F(Handles, ADestroyedStreamStaysDead) {
  CUstream dead = Stream();
  const Stream successor;
  const Event event;
  EXPECT_EQ(cuStreamQuery(dead), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuStreamSynchronize(dead), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuStreamDestroy_v2(dead), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventRecord(event, dead), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuMemsetD8Async(memory.address(), 1, 4, dead), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(kernels.append(dead, memory.address(), 1), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuStreamDestroy_v2(nullptr), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Handles, AFunctionThatIsNoKernelCannotBeLaunched) {
  CUmodule module{};
  CUfunction plain{};
  check(cuModuleLoadData(&module, (gcc_preamble + ".visible .func plain () { ret; }").c_str()));
  check(cuModuleGetFunction(&plain, module, "plain"));
  EXPECT_EQ(cuLaunchKernel(plain, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr),
            CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuModuleUnload(module), CUDA_SUCCESS);
}

TEST_F(Handles, EventsAreTimedUnderTheNewerNameToo) {
  using Elapsed = CUresult (*)(float *, CUevent, CUevent);
  const auto elapsed =
      reinterpret_cast<Elapsed>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuEventElapsedTime_v2"));
  ASSERT_NE(elapsed, nullptr);
  CUevent timed{};
  check(cuEventCreate(&timed, 0));
  check(cuEventRecord(timed, nullptr));
  check(cuEventSynchronize(timed));
  float milliseconds = -1;
  EXPECT_EQ(elapsed(&milliseconds, timed, timed), CUDA_SUCCESS);
  EXPECT_EQ(milliseconds, 0);
  check(cuEventDestroy_v2(timed));
}

TEST_F(Handles, ADestroyedEventStaysDead) {
  CUevent dead = Event();
  const Event successor;
  EXPECT_EQ(cuEventQuery(dead), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventRecord(dead, nullptr), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuStreamWaitEvent(nullptr, dead, 0), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventDestroy_v2(dead), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Handles, AnUnloadedModuleTakesItsKernelsAndVariablesAlong) {
  CUmodule dead{};
  CUfunction append{};
  CUdeviceptr numbers{};
  check(cuModuleLoadData(&dead, sample_ptx.c_str()));
  check(cuModuleGetFunction(&append, dead, "append"));
  check(cuModuleGetGlobal_v2(&numbers, nullptr, dead, "numbers"));
  check(cuModuleUnload(dead));
  EXPECT_EQ(cuMemsetD8_v2(numbers, 0, 4), CUDA_ERROR_INVALID_VALUE);
  const Kernels successor;
  EXPECT_EQ(launch(append, {}, memory.address(), 1), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuModuleGetFunction(&append, dead, "append"), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuModuleUnload(dead), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Handles, OfAnotherKindOrOfNoKindAreRefused) {
  const Event event;
  int value = 0;
  EXPECT_EQ(cuStreamQuery(reinterpret_cast<CUstream>(static_cast<CUevent>(event))),
            CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(launch(reinterpret_cast<CUfunction>(&value), {}), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuLinkDestroy(reinterpret_cast<CUlinkState>(&value)), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuCtxPushCurrent_v2(reinterpret_cast<CUcontext>(&value)), CUDA_ERROR_INVALID_CONTEXT);
}

TEST_F(Handles, BelongToTheirContextAndDieWithIt) {
  CUcontext foreign{};
  CUstream stream{};
  CUdeviceptr address{};
  check(cuCtxCreate_v2(&foreign, 0, 0));
  check(cuStreamCreate(&stream, 0));
  check(cuMemAlloc_v2(&address, 4));
  const auto refused =
      AnyOf(CUDA_ERROR_INVALID_HANDLE, CUDA_ERROR_INVALID_CONTEXT, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_THAT(kernels.append(nullptr, address, 1), refused);
  check(cuCtxPopCurrent_v2(nullptr));
  EXPECT_THAT(kernels.append(stream, memory.address(), 1), refused);
  check(cuCtxDestroy_v2(foreign));
  EXPECT_THAT(cuStreamQuery(stream), refused);
  EXPECT_THAT(cuCtxDestroy_v2(foreign), refused);
  EXPECT_EQ(cuMemFree_v2(address), CUDA_ERROR_INVALID_VALUE);
  EXPECT_THAT(cuCtxDestroy_v2(context), refused) << "a primary context is released, not destroyed";
}

class StrictCalls : public OnDevice {};

TEST_F(StrictCalls, ACallbackMayNotCallTheDriver) {
  std::atomic<CUresult> result = -1;
  check(cuLaunchHostFunc(
      nullptr,
      [](void *data) { *static_cast<std::atomic<CUresult> *>(data) = cuStreamQuery(nullptr); },
      &result));
  check(cuCtxSynchronize());
  EXPECT_EQ(result, CUDA_ERROR_NOT_PERMITTED);
}

TEST(HardwareQueues, AreHeldUpByWorkThatWaitsButNotByWorkThatRuns) {
  in_new_process({.environment = {"CUDA_DEVICE_MAX_CONNECTIONS=1"}}, [] {
    Bench bench;
    const Stream first{CU_STREAM_NON_BLOCKING};
    const Stream second{CU_STREAM_NON_BLOCKING};
    Gate gate(bench.kernels, first);
    check(bench.kernels.append(second, bench.pinned.device_address(), 1));
    check(cuStreamSynchronize(second));
    check(bench.kernels.append(first, bench.memory.address(), 9));
    check(bench.kernels.append(second, bench.pinned.device_address(), 2));
    EXPECT_TRUE(is_held_up(second));
    gate.open();
    check(cuStreamSynchronize(second));
    EXPECT_EQ(bench.pinned[0], 12);
  });
}

TEST(Reset, TakesPinnedMemoryAwayAndChangesTheContextsId) {
  in_new_process([] {
    CUcontext context = use_device();
    void *pinned = nullptr;
    unsigned long long before = 0;
    unsigned long long after = 0;
    check(cuMemAllocHost_v2(&pinned, 8192));
    check(cuCtxGetId(nullptr, &before));
    ASSERT_TRUE(is_readable(pinned));
    check(cuDevicePrimaryCtxReset_v2(0));
    EXPECT_FALSE(is_readable(pinned));
    EXPECT_EQ(cuCtxGetId(context, &after), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxGetId(context, &after));
    EXPECT_NE(after, before);
  });
}

TEST(LocalMemory, IsTakenAtALaunchForEveryThreadThatTheDeviceHolds) {
  in_new_process({.environment = {"GANGWAY_SIM_MEMORY=40M"}}, [] {
    use_device();
    const Module module(gcc_preamble + ".visible .entry deep () { .local .b8 frame[9216]; ret; }");
    {
      const DeviceMemory taken(10 << 20);
      EXPECT_EQ(launch(module.function("deep"), {}), CUDA_ERROR_OUT_OF_MEMORY);
    }
    check(launch(module.function("deep"), {}));
    check(cuCtxSynchronize());
    CUdeviceptr block{};
    EXPECT_EQ(cuMemAlloc_v2(&block, 10 << 20), CUDA_ERROR_OUT_OF_MEMORY) << "it stays taken";
  });
}

TEST(StrictExit, LateHandlersFindTheDriverGone) {
  in_new_process({.reports = {"at exit: 4"}}, [] {
    std::atexit([] { std::fprintf(stderr, "at exit: %d\n", cuCtxSynchronize()); });
    use_device();
  });
}

TEST_F(StrictCalls, TooFewArgumentsRunNothing) {
  CUdeviceptr address = memory.address();
  std::size_t size = sizeof address;
  void *extra[] = {reinterpret_cast<void *>(launch_buffer_pointer), &address,
                   reinterpret_cast<void *>(launch_buffer_size), &size, nullptr};
  EXPECT_EQ(cuLaunchKernel(kernels.module.function("append"), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr,
                           extra),
            CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
}

TEST(ReleaseInAStream, GivesTheMemoryBackAndOnlyOnce) {
  in_new_process({.reports = {"freed twice"}}, [] {
    const Bench bench;
    const auto free_bytes = [] {
      std::size_t bytes = 0;
      std::size_t total = 0;
      check(cuMemGetInfo_v2(&bytes, &total));
      return bytes;
    };
    const std::size_t before = free_bytes();
    const Stream stream;
    CUdeviceptr block{};
    check(cuMemAllocAsync(&block, 4096, stream));
    EXPECT_EQ(free_bytes(), before - 4096);
    EXPECT_EQ(cuMemFreeAsync(block + 256, stream), CUDA_ERROR_INVALID_VALUE);
    check(cuMemFreeAsync(block, stream));
    check(cuStreamSynchronize(stream));
    EXPECT_EQ(free_bytes(), before);
    EXPECT_EQ(cuMemFreeAsync(block, stream), CUDA_ERROR_INVALID_VALUE);

    check(cuMemAllocAsync(&block, 4096, stream));
    Gate gate(bench.kernels, stream);
    check(cuMemFreeAsync(block, stream));
    check(cuMemFreeAsync(block, stream));
    gate.open();
    EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
  });
}

} // namespace
} // namespace gangway::harness
