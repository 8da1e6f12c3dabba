/// Start-up, contexts, and what a kernel's failure does to them. True of a real driver too.
#include "tests/simulator/driver/sample_kernels.hpp"

#include <dlfcn.h>

#include <sys/wait.h>

#include <atomic>
#include <thread>

namespace gangway::harness {
namespace {

CUcontext current() {
  CUcontext context{};
  check(cuCtxGetCurrent(&context));
  return context;
}

bool primary_is_active() {
  unsigned flags = 0;
  int active = 0;
  check(cuDevicePrimaryCtxGetState(0, &flags, &active));
  return active != 0;
}

CUresult try_allocating() {
  CUdeviceptr address{};
  const CUresult result = cuMemAlloc_v2(&address, 16);
  if (result == CUDA_SUCCESS)
    cuMemFree_v2(address);
  return result;
}

TEST(StartUp, OnlyVersionAndErrorTextsComeBeforeInit) {
  in_new_process([] {
    int number = 0;
    EXPECT_EQ(cuDeviceGetCount(&number), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT_EQ(try_allocating(), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT_EQ(cuDriverGetVersion(&number), CUDA_SUCCESS);
    EXPECT_GE(number, 11000);
    const char *text = nullptr;
    EXPECT_EQ(cuGetErrorName(CUDA_ERROR_ILLEGAL_ADDRESS, &text), CUDA_SUCCESS);
    EXPECT_STREQ(text, "CUDA_ERROR_ILLEGAL_ADDRESS");
    EXPECT_EQ(cuGetErrorString(CUDA_ERROR_NOT_READY, &text), CUDA_SUCCESS);
    EXPECT_NE(text, nullptr);
    EXPECT_EQ(cuGetErrorName(123456, &text), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(text, nullptr);
  });
}

TEST(StartUp, InitTakesNoFlagsAndMayBeRepeated) {
  in_new_process([] {
    EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
    EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
    EXPECT_EQ(cuInit(0x40000000), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(current(), nullptr);
    EXPECT_FALSE(primary_is_active());
  });
}

TEST(StartUp, HiddenDevicesAreNoDevices) {
  for (const char *setting : {"CUDA_VISIBLE_DEVICES=", "CUDA_VISIBLE_DEVICES=-1"})
    in_new_process({{setting}}, [] { EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE); });
}

TEST(StartUp, AForkedChildCannotStartAgain) {
  in_new_process([] {
    use_device();
    const pid_t child = fork();
    if (child == 0)
      _exit(cuInit(0) == CUDA_ERROR_NOT_INITIALIZED ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  });
}

class Devices : public OnDevice {};

TEST_F(Devices, AreNumberedFromZero) {
  int count = 0;
  CUdevice device = -1;
  check(cuDeviceGetCount(&count));
  EXPECT_EQ(cuDeviceGet(&device, count - 1), CUDA_SUCCESS);
  EXPECT_EQ(cuDeviceGet(&device, count), CUDA_ERROR_INVALID_DEVICE);
  EXPECT_EQ(cuDeviceGet(&device, -1), CUDA_ERROR_INVALID_DEVICE);
  EXPECT_EQ(cuDeviceGetCount(nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuDeviceGetAttribute(&count, 100000, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Devices, HaveTheLimitsOfEveryCurrentGpu) {
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE), 32);
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 1024);
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z), 64);
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), 0x7fffffff);
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y), 65535);
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK), 48 * 1024);
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING), 1);
}

TEST_F(Devices, NameStaysInsideItsBuffer) {
  std::string name(16, '#');
  check(cuDeviceGetName(name.data(), 4, 0));
  EXPECT_NE(name[0], '#');
  EXPECT_EQ(name.substr(4), std::string(12, '#'));
}

class ContextStack : public OnDevice {};

// LLVM's runtime relies on this.
TEST_F(ContextStack, AStreamsWorkNeedsNoCurrentContext) {
  const Stream stream;
  std::thread([&] {
    pinned[0] = 1;
    EXPECT_EQ(cuMemsetD8Async(memory.address(), 0, 8, stream), CUDA_SUCCESS);
    EXPECT_EQ(cuMemcpyHtoDAsync_v2(memory.address(), pinned.data(), 4, stream), CUDA_SUCCESS);
    EXPECT_EQ(kernels.append(stream, memory.address(), 2), CUDA_SUCCESS);
    EXPECT_EQ(cuMemcpyDtoHAsync_v2(pinned.data(), memory.address(), 4, stream), CUDA_SUCCESS);
    EXPECT_EQ(cuStreamSynchronize(stream), CUDA_SUCCESS);
    EXPECT_EQ(pinned[0], 12U);
    EXPECT_EQ(kernels.append(nullptr, memory.address(), 3), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuMemcpyHtoD_v2(memory.address(), pinned.data(), 4), CUDA_ERROR_INVALID_CONTEXT);
  }).join();
}

TEST_F(ContextStack, EachThreadStartsWithNone) {
  std::thread([&] {
    CUcontext popped{};
    CUdevice device = -1;
    EXPECT_EQ(current(), nullptr);
    EXPECT_EQ(try_allocating(), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxGetDevice(&device), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxPopCurrent_v2(&popped), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxPushCurrent_v2(context), CUDA_SUCCESS);
    EXPECT_EQ(try_allocating(), CUDA_SUCCESS);
    EXPECT_EQ(cuCtxPopCurrent_v2(&popped), CUDA_SUCCESS);
  }).join();
  EXPECT_EQ(current(), context);
}

TEST_F(ContextStack, CreationPushesAndDestructionPops) {
  CUcontext foreign{};
  check(cuCtxCreate_v2(&foreign, 0, 0));
  EXPECT_NE(foreign, context);
  EXPECT_EQ(current(), foreign);

  CUcontext popped{};
  check(cuCtxPushCurrent_v2(context));
  EXPECT_EQ(current(), context);
  check(cuCtxPopCurrent_v2(&popped));
  EXPECT_EQ(popped, context);
  EXPECT_EQ(current(), foreign);

  check(cuCtxDestroy_v2(foreign));
  EXPECT_EQ(current(), context);
}

TEST_F(ContextStack, SettingOverwritesTheTopAndSettingNullPopsIt) {
  CUcontext foreign{};
  check(cuCtxCreate_v2(&foreign, 0, 0));
  check(cuCtxPushCurrent_v2(context));
  check(cuCtxSetCurrent(nullptr));
  EXPECT_EQ(current(), foreign);
  check(cuCtxSetCurrent(context));
  check(cuCtxPopCurrent_v2(nullptr));
  EXPECT_EQ(current(), context);
  check(cuCtxDestroy_v2(foreign));
}

TEST_F(ContextStack, AContextDestroyedByAnotherThreadStaysCurrentAndFails) {
  CUcontext foreign{};
  check(cuCtxCreate_v2(&foreign, 0, 0));
  std::thread([&] { EXPECT_EQ(cuCtxDestroy_v2(foreign), CUDA_SUCCESS); }).join();
  EXPECT_EQ(try_allocating(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  cuCtxSetCurrent(nullptr);
  use_device();
}

TEST(PrimaryContext, IsCountedAndNeverPushedOrPopped) {
  in_new_process([] {
    CUcontext first{};
    CUcontext second{};
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&first, 0));
    check(cuDevicePrimaryCtxRetain(&second, 0));
    EXPECT_EQ(first, second);
    EXPECT_EQ(current(), nullptr);
    EXPECT_TRUE(primary_is_active());

    check(cuCtxSetCurrent(first));
    check(cuDevicePrimaryCtxRelease_v2(0));
    EXPECT_EQ(try_allocating(), CUDA_SUCCESS);
    check(cuDevicePrimaryCtxRelease_v2(0));
    EXPECT_FALSE(primary_is_active());
    EXPECT_EQ(current(), first);
    EXPECT_EQ(try_allocating(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    EXPECT_EQ(cuDevicePrimaryCtxRelease_v2(0), CUDA_ERROR_INVALID_CONTEXT);
  });
}

TEST(PrimaryContext, AResetDestroysItsMemoryButNotItsRetains) {
  in_new_process([] {
    CUcontext context = use_device();
    CUdeviceptr address{};
    check(cuMemAlloc_v2(&address, 16));
    check(cuDevicePrimaryCtxReset_v2(0));
    EXPECT_FALSE(primary_is_active());
    EXPECT_EQ(try_allocating(), CUDA_ERROR_CONTEXT_IS_DESTROYED);

    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    CUdeviceptr base{};
    std::size_t size = 0;
    EXPECT_NE(cuMemGetAddressRange_v2(&base, &size, address), CUDA_SUCCESS);
    EXPECT_EQ(try_allocating(), CUDA_SUCCESS);
    EXPECT_EQ(cuDevicePrimaryCtxRelease_v2(0), CUDA_SUCCESS);
    EXPECT_EQ(cuDevicePrimaryCtxRelease_v2(0), CUDA_SUCCESS);
  });
}

TEST(Limits, CanBeSetOnlyUntilAKernelHasUsedThem) {
  const std::string ptx = gcc_preamble + R"(
    .extern .func (.param .u64 out) malloc (.param .u64 bytes);
    .extern .func (.param .u32 out) vprintf (.param .u64 format, .param .u64 arguments);
    .const .u8 format[2] = {10, 0};
    .visible .entry use(.param .u64 to) {
      .reg .u64 %x, %to; .param .u64 one; .param .u64 two; .param .u64 block; .param .u32 count;
      st.param.u64 [one], 20000000; call (block), malloc, (one); ld.param.u64 %x, [block];
      ld.param.u64 %to, [to]; st.u64 [%to], %x; cvta.const.u64 %x, format;
      st.param.u64 [one], %x; st.param.u64 [two], 0; call (count), vprintf, (one, two);
    })";
  in_new_process([&] {
    use_device();
    constexpr std::size_t heap = 64 << 20;
    for (const auto &[limit, bytes] : {std::pair{CU_LIMIT_STACK_SIZE, std::size_t{4096}},
                                       {CU_LIMIT_PRINTF_FIFO_SIZE, 16 << 20},
                                       {CU_LIMIT_MALLOC_HEAP_SIZE, heap}}) {
      std::size_t value = 0;
      check(cuCtxSetLimit(limit, bytes));
      check(cuCtxGetLimit(&value, limit));
      EXPECT_GE(value, bytes) << limit;
    }
    const Module module(ptx);
    const DeviceMemory block(8);
    check(launch(module.function("use"), {}, block.address()));
    EXPECT_NE(block.read<std::uint64_t>()[0], 0) << "the heap did not grow beyond its default";
    EXPECT_EQ(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 2 * heap), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, heap), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 8192), CUDA_SUCCESS);
  });
}

TEST(KernelFailure, ShowsInEveryLaterCallOfEveryThread) {
  in_new_process([] {
    const Bench bench;
    const Stream faulty(CU_STREAM_NON_BLOCKING);
    const Stream innocent(CU_STREAM_NON_BLOCKING);
    const Event event;
    ASSERT_EQ(bench.kernels.append(faulty, 0, 1), CUDA_SUCCESS);
    constexpr CUresult fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    EXPECT_EQ(cuStreamSynchronize(faulty), fault);
    EXPECT_EQ(cuStreamSynchronize(faulty), fault);
    EXPECT_EQ(cuStreamSynchronize(innocent), fault);
    EXPECT_EQ(cuStreamQuery(innocent), fault);
    EXPECT_EQ(cuCtxSynchronize(), fault);
    EXPECT_EQ(cuEventRecord(event, innocent), fault);
    EXPECT_EQ(bench.kernels.append(innocent, bench.memory.address(), 1), fault);
    EXPECT_EQ(cuMemcpyDtoH_v2(bench.pinned.data(), bench.memory.address(), 4), fault);
    CUmodule module{};
    EXPECT_EQ(cuModuleLoadData(&module, sample_ptx.c_str()), fault);
    std::thread([&] {
      cuCtxSetCurrent(bench.context);
      EXPECT_EQ(try_allocating(), fault);
    }).join();
  });
}

TEST(KernelFailure, HasACodeForAMisalignedAddress) {
  in_new_process([] {
    const Bench bench;
    check(bench.kernels.append(nullptr, bench.memory.address() + 2, 1));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_MISALIGNED_ADDRESS);
  });
}

TEST(KernelFailure, ReachesCallbacksButStopsHostFunctionsAndKernels) {
  in_new_process([] {
    const Bench bench;
    const Stream stream;
    static std::atomic<CUresult> reported = -1;
    static std::atomic<bool> function_ran = false;
    Gate gate(bench.kernels, stream);
    check(bench.kernels.append(stream, 0, 1));
    check(bench.kernels.append(stream, bench.pinned.device_address(), 1));
    check(cuLaunchHostFunc(stream, [](void *) { function_ran = true; }, nullptr));
    check(cuStreamAddCallback(
        stream, [](CUstream, CUresult status, void *) { reported = status; }, nullptr, 0));
    gate.open();
    EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT_TRUE(eventually([] { return reported != -1; }));
    EXPECT_EQ(reported, CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT_FALSE(function_ran);
    EXPECT_EQ(bench.pinned[0], 0);
  });
}

TEST(PrimaryFlags, AreKept) {
  in_new_process([] {
    constexpr unsigned blocking_waits = 4;
    check(cuInit(0));
    check(cuDevicePrimaryCtxSetFlags_v2(0, blocking_waits));
    EXPECT_EQ(cuDevicePrimaryCtxSetFlags_v2(0, 1 << 20), CUDA_ERROR_INVALID_VALUE);
    use_device();
    unsigned flags = 0;
    int active = 0;
    check(cuDevicePrimaryCtxGetState(0, &flags, &active));
    EXPECT_EQ(flags & 7, blocking_waits);
  });
}

/// Clang 19's runtime looks these up, and silently stays on the host if one is missing. The harness
/// binds the rest of its list itself.
TEST(Library, HasTheNamesThatClangsRuntimeNeeds) {
  use_device();
  // Not every installation of NVIDIA's driver has the link without a version.
  void *library = dlopen(on_software_device() ? "libcuda.so" : "libcuda.so.1", RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  EXPECT_EQ(dlsym(library, "cuInit"), reinterpret_cast<void *>(cuInit));
  const auto destroy = reinterpret_cast<CUresult (*)(CUevent)>(dlsym(library, "cuEventDestroy"));
  ASSERT_NE(destroy, nullptr);
  CUevent event{};
  check(cuEventCreate(&event, CU_EVENT_DEFAULT));
  EXPECT_EQ(destroy(event), CUDA_SUCCESS);
  dlclose(library);
}

} // namespace
} // namespace gangway::harness
