/// What the variables that set a software driver up mean for CUDA alone.
#include "tests/simulator/driver/sample_kernels.hpp"

namespace gangway::harness {
namespace {

int device_count() {
  int count = 0;
  check(cuInit(0));
  check(cuDeviceGetCount(&count));
  return count;
}

void switch_to(CUdevice device) {
  CUcontext context{};
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
}

TEST(Defaults, AreTwoMultiprocessors) {
  use_device();
  EXPECT_TRUE(on_software_device());
  EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 2);
}

TEST(NoDevices, KeepTheDriverFromStarting) {
  in_new_process({{"GANGWAY_SIM_DEVICES=0"}}, [] { EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE); });
}

TEST(SeveralDevices, LoadCodeForTheirOwnArchitecture) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2", "GANGWAY_SIM_ARCH=sm_70, SM_90"}}, [] {
    ASSERT_EQ(device_count(), 2);
    const std::string for_sm_75 = modern_preamble + ".visible .entry nothing() { ret; }";
    CUmodule module{};
    switch_to(0);
    EXPECT_NE(cuModuleLoadData(&module, for_sm_75.c_str()), CUDA_SUCCESS);
    switch_to(1);
    EXPECT_EQ(cuModuleLoadData(&module, for_sm_75.c_str()), CUDA_SUCCESS);
  });
}

TEST(SeveralDevices, ShareCopiesAndEvents) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2"}}, [] {
    const Bench first;
    const Event written;
    check(first.kernels.append(nullptr, first.memory.address(), 7));
    check(cuEventRecord(written, nullptr));

    switch_to(1);
    CUdevice device = -1;
    check(cuCtxGetDevice(&device));
    EXPECT_EQ(device, 1);
    const DeviceMemory memory(4);
    check(cuStreamWaitEvent(nullptr, written, 0));
    check(cuMemcpyDtoDAsync_v2(memory.address(), first.memory.address(), 4, nullptr));
    EXPECT_EQ(memory.first_word(), 7);
  });
}

TEST(MemoryLimit, HoldsForModulesToo) {
  in_new_process({{"GANGWAY_SIM_MEMORY=64 MiB"}}, [] {
    use_device();
    CUdeviceptr held{};
    CUmodule module{};
    check(cuMemAlloc_v2(&held, 40 << 20));
    EXPECT_EQ(
        cuModuleLoadData(&module, (gcc_preamble + ".visible .global .b8 large[41943040];").c_str()),
        CUDA_ERROR_OUT_OF_MEMORY);
  });
}

TEST(ComputeMode, AProhibitedDeviceGivesNoContext) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2", "GANGWAY_SIM_COMPUTE_MODE=prohibited,default"}}, [] {
    CUcontext context{};
    ASSERT_EQ(device_count(), 2);
    EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 0), CU_COMPUTEMODE_PROHIBITED);
    EXPECT_EQ(cuDevicePrimaryCtxRetain(&context, 0), CUDA_ERROR_UNKNOWN);
    EXPECT_EQ(cuDevicePrimaryCtxRetain(&context, 1), CUDA_SUCCESS);
  });
}

std::vector<CUresult> three_allocations() {
  use_device();
  CUdeviceptr address{};
  return {cuMemAlloc_v2(&address, 8), cuMemAlloc_v2(&address, 8), cuMemAlloc_v2(&address, 8)};
}

TEST(InjectedFault, LeavesTheCallUndone) {
  in_new_process({{"GANGWAY_SIM_FAULT=cuLaunchKernel:701:1"}}, [] {
    const Bench bench;
    EXPECT_EQ(bench.kernels.append(nullptr, bench.memory.address(), 1),
              CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    EXPECT_EQ(bench.kernels.append(nullptr, bench.memory.address(), 2), CUDA_SUCCESS);
    EXPECT_EQ(bench.memory.first_word(), 2);
  });
}

TEST(InjectedFault, StaysSetIfItsCodeIsSticky) {
  for (const CUresult code :
       {214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911})
    in_new_process({{"GANGWAY_SIM_FAULT=cuMemAlloc:" + std::to_string(code) + ":2"}}, [&] {
      EXPECT_EQ(three_allocations(), (std::vector{CUDA_SUCCESS, code, code}));
      EXPECT_EQ(cuCtxSynchronize(), code);
    });
}

TEST(RandomSchedule, KeepsTheOrderOfTheLegacyStream) {
  in_new_process({{"GANGWAY_SIM_SCHEDULE=random:1"}}, [] {
    const Bench bench;
    const Stream stream;
    for (int round = 0; round < 200; ++round) {
      bench.pinned[0] = 0;
      check(bench.kernels.append(stream, bench.pinned.device_address(), 1));
      check(bench.kernels.append(nullptr, bench.pinned.device_address(), 2));
      check(bench.kernels.append(stream, bench.pinned.device_address(), 3));
      check(cuStreamSynchronize(stream));
      ASSERT_EQ(bench.pinned[0], 123);
    }
  });
}

} // namespace
} // namespace gangway::harness
