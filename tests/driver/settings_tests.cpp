/// The variables that set the software driver up.
#include "tests/driver/sample_kernels.hpp"

#include <fstream>
#include <set>
#include <sstream>

namespace gangway::harness {
namespace {

int device_count() {
  int count = 0;
  check(cuInit(0));
  check(cuDeviceGetCount(&count));
  return count;
}

int architecture(CUdevice device) {
  return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

void switch_to(CUdevice device) {
  CUcontext context{};
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
}

TEST(Defaults, AreOneSmallDevice) {
  in_new_process([] {
    std::size_t bytes = 0;
    EXPECT_EQ(device_count(), 1);
    EXPECT_TRUE(on_software_device());
    EXPECT_EQ(architecture(0), 80);
    EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 2);
    check(cuDeviceTotalMem_v2(&bytes, 0));
    EXPECT_EQ(bytes, std::size_t{4} << 30);
  });
}

TEST(Settings, ThatCannotBeReadAreNamed) {
  for (const std::string setting :
       {"GANGWAY_SIM_DEVICES=many", "GANGWAY_SIM_DEVICES=-1", "GANGWAY_SIM_DEVICES=99999999999",
        "GANGWAY_SIM_ARCH=pentium", "GANGWAY_SIM_COMPUTE_MODE=shy", "GANGWAY_SIM_MEMORY=lots",
        "GANGWAY_SIM_MEMORY=99999999999999G", "GANGWAY_SIM_SHARED_MEMORY=perhaps",
        "GANGWAY_SIM_FAULT=cuMemAlloc", "GANGWAY_SIM_FAULT=cuNothing:2",
        "GANGWAY_SIM_FAULT=cuMemAlloc:NO_SUCH_CODE", "GANGWAY_SIM_FAULT=cuMemAlloc:2:0",
        "GANGWAY_SIM_FAULT=cuMemAlloc:2:first", "GANGWAY_SIM_SCHEDULE=soon",
        "GANGWAY_SIM_SCHEDULE=random:x", "GANGWAY_SIM_STUCK_SECONDS=never"})
    in_new_process({{setting}, {setting.substr(0, setting.find('='))}},
                   [] { EXPECT_NE(cuInit(0), CUDA_SUCCESS); });
}

TEST(SeveralDevices, HaveTheirOwnArchitectureAndIdentity) {
  in_new_process({{"GANGWAY_SIM_DEVICES= 2 ", "GANGWAY_SIM_ARCH=sm_70, SM_90"}}, [] {
    ASSERT_EQ(device_count(), 2);
    EXPECT_EQ(architecture(0), 70);
    EXPECT_EQ(architecture(1), 90);
    CUuuid first{};
    CUuuid second{};
    check(cuDeviceGetUuid_v2(&first, 0));
    check(cuDeviceGetUuid_v2(&second, 1));
    EXPECT_FALSE(std::ranges::equal(first.bytes, second.bytes));

    const std::string for_sm_75 = modern_preamble + ".visible .entry nothing() { ret; }";
    CUmodule module{};
    switch_to(0);
    EXPECT_NE(cuModuleLoadData(&module, for_sm_75.c_str()), CUDA_SUCCESS);
    switch_to(1);
    EXPECT_EQ(cuModuleLoadData(&module, for_sm_75.c_str()), CUDA_SUCCESS);
  });
}

TEST(SeveralDevices, ShareCopiesAndEventsButNotMemoryOrFailure) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2"}, {"software device:"}}, [] {
    const Bench first;
    const Event written;
    check(first.kernels.append(nullptr, first.memory.address(), 7));
    check(cuEventRecord(written, nullptr));

    switch_to(1);
    CUdevice device = -1;
    check(cuCtxGetDevice(&device));
    EXPECT_EQ(device, 1);
    const Kernels kernels;
    const DeviceMemory memory(4);
    check(cuStreamWaitEvent(nullptr, written, 0));
    check(cuMemcpyDtoDAsync_v2(memory.address(), first.memory.address(), 4, nullptr));
    EXPECT_EQ(memory.first_word(), 7);
    check(kernels.append(nullptr, first.memory.address(), 8));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);

    switch_to(0);
    EXPECT_EQ(first.memory.first_word(), 7);
  });
}

TEST(SeveralDevices, AreChosenAndOrderedByCudaVisibleDevices) {
  const std::pair<std::string, std::vector<int>> choices[] = {
      {"2,0", {90, 70}}, {"1", {80}}, {"0,2,-1,1", {70, 90}}, {"1,3,0", {80}}};
  for (const auto &[list, architectures] : choices)
    in_new_process({{"GANGWAY_SIM_DEVICES=3", "GANGWAY_SIM_ARCH=sm_70,sm_80,sm_90",
                     "CUDA_VISIBLE_DEVICES=" + list}},
                   [&] {
                     std::vector<int> seen(device_count());
                     for (std::size_t device = 0; device < seen.size(); ++device)
                       seen[device] = architecture(static_cast<CUdevice>(device));
                     EXPECT_EQ(seen, architectures);
                   });
  in_new_process({{"GANGWAY_SIM_DEVICES=0"}}, [] { EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE); });
}

TEST(MemoryLimit, HoldsForEachDeviceAndIsGivenBack) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2", "GANGWAY_SIM_MEMORY=64 MiB"}}, [] {
    constexpr std::size_t most = 40 << 20;
    use_device();
    CUdeviceptr first{};
    CUdeviceptr second{};
    std::size_t before = 0;
    std::size_t after = 0;
    std::size_t total = 0;
    check(cuMemGetInfo_v2(&before, &total));
    check(cuMemAlloc_v2(&first, most));
    check(cuMemGetInfo_v2(&after, &total));
    EXPECT_EQ(total, 64 << 20);
    EXPECT_EQ(before - after, most);
    EXPECT_EQ(cuMemAlloc_v2(&second, most), CUDA_ERROR_OUT_OF_MEMORY);
    CUmodule module{};
    EXPECT_EQ(
        cuModuleLoadData(&module, (gcc_preamble + ".visible .global .b8 large[41943040];").c_str()),
        CUDA_ERROR_OUT_OF_MEMORY);
    switch_to(1);
    EXPECT_EQ(cuMemAlloc_v2(&second, most), CUDA_SUCCESS);
    switch_to(0);
    for (int round = 0; round < 20; ++round) {
      check(cuMemFree_v2(first));
      check(cuMemAlloc_v2(&first, most));
    }
  });
}

TEST(MemoryLimit, MayBeThatOfALargeGpuAtNoCostToTheHost) {
  in_new_process({{"GANGWAY_SIM_MEMORY=80G"}}, [] {
    use_device();
    for (int round = 0; round < 20; ++round) {
      const std::size_t bytes = (std::size_t{79} << 30) >> round % 3;
      CUdeviceptr address{};
      std::uint32_t last = 0;
      ASSERT_EQ(cuMemAlloc_v2(&address, bytes), CUDA_SUCCESS) << round;
      check(cuMemcpyDtoH_v2(&last, address + bytes - 4, 4));
      EXPECT_NE(last, 0);
      check(cuMemFree_v2(address));
    }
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

TEST(InjectedFault, StrikesTheCallsThatItNames) {
  const std::pair<std::string, std::vector<CUresult>> plans[] = {
      {"cuMemAlloc:CUDA_ERROR_OUT_OF_MEMORY", {2, 2, 2}},
      {"cuMemAlloc_v2:2:2", {0, 2, 0}},
      {"cuMemAlloc:cuda_error_unknown:1, cuMemAlloc:801:3", {999, 0, 801}},
      {"cuMemAlloc:12345:1", {12345, 0, 0}},
      {"cuMemAllocHost:2", {0, 0, 0}}};
  for (const auto &[plan, results] : plans)
    in_new_process({{"GANGWAY_SIM_FAULT=" + plan}},
                   [&] { EXPECT_EQ(three_allocations(), results); });
}

TEST(InjectedFault, CanStopTheDriverFromStarting) {
  in_new_process({{"GANGWAY_SIM_FAULT=cuInit:CUDA_ERROR_SYSTEM_NOT_READY:1"}}, [] {
    int count = 0;
    EXPECT_EQ(cuInit(0), 802);
    EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT_EQ(device_count(), 1);
  });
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

TEST(RandomSchedule, StartsSomeWorkEarlyButKeepsEveryPromise) {
  for (const std::string seed : {"1", "2", "3"})
    in_new_process({{"GANGWAY_SIM_SCHEDULE=random:" + seed}}, [] {
      const Bench bench;
      const Stream first;
      const Stream second(CU_STREAM_NON_BLOCKING);
      const Event event;
      const CUdeviceptr word = bench.pinned.device_address();
      std::set<std::uint32_t> unordered;
      for (int round = 0; round < 200; ++round) {
        std::fill_n(bench.pinned.data(), 3, 0);
        check(bench.kernels.append(first, word, 1));
        check(bench.kernels.append(nullptr, word, 2));
        check(bench.kernels.append(first, word, 3));
        check(cuEventRecord(event, first));
        check(cuStreamWaitEvent(second, event, 0));
        check(bench.kernels.append(second, word, 4));
        check(cuStreamSynchronize(second));
        ASSERT_EQ(bench.pinned[0], 1234);

        check(bench.kernels.append(first, word + 4, 1));
        check(bench.kernels.copy_word(second, word + 8, word + 4));
        check(cuStreamSynchronize(second));
        check(cuCtxSynchronize());
        unordered.insert(std::uint32_t{bench.pinned[2]});
      }
      EXPECT_THAT(unordered, testing::ElementsAre(0, 1));
    });
}

TEST(CallCounts, AreWrittenAtExit) {
  const std::string path = testing::TempDir() + "counts-of-" + std::to_string(getpid());
  in_new_process({{"GANGWAY_SIM_CALL_COUNTS=" + path}}, [] {
    three_allocations();
    check(cuCtxSynchronize());
    check(cuStreamSynchronize(nullptr));
  });
  std::ostringstream lines;
  lines << "\n" << std::ifstream(path).rdbuf();
  std::remove(path.c_str());
  EXPECT_THAT(lines.str(), testing::ContainsRegex("\ncuMemAlloc(_v2)? 3\n"));
  EXPECT_THAT(lines.str(), testing::HasSubstr("\nwaits 2\n"));
  EXPECT_THAT(lines.str(), testing::Not(testing::HasSubstr("cuMemFree")));
}

} // namespace
} // namespace gangway::harness
