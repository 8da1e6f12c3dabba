/// The software CUDA driver's peers, managed memory and occupancy.
#include "tests/simulator/driver/counted_process.hpp"
#include "tests/simulator/driver/sample_kernels.hpp"

namespace gangway::harness {
namespace {

const Process two_devices{{"GANGWAY_SIM_DEVICES=2"}};

CUcontext switch_to(CUdevice device) {
  CUcontext context{};
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  return context;
}

/// Memory on each of two devices. The second device is current.
struct Pair {
  CUcontext first = use_device();
  DeviceMemory from{64, 9};
  CUcontext second = switch_to(1);
  DeviceMemory to{64};

  CUresult copy(std::size_t bytes) const {
    return cuMemcpyPeerAsync(to.address(), second, from.address(), first, bytes, nullptr);
  }
};

int can_access(CUdevice device, CUdevice peer) {
  int can = -1;
  check(cuDeviceCanAccessPeer(&can, device, peer));
  return can;
}

TEST(PeerAccess, IsEnabledOnceForEachDirectionAndEndsWithAReset) {
  in_new_process(two_devices, [] {
    CUcontext first = use_device();
    CUcontext second = switch_to(1);
    EXPECT_EQ(can_access(1, 0), 1);
    EXPECT_EQ(can_access(1, 1), 0);
    int can = 0;
    EXPECT_EQ(cuDeviceCanAccessPeer(&can, 1, 2), CUDA_ERROR_INVALID_DEVICE);
    EXPECT_EQ(cuCtxEnablePeerAccess(second, 0), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxEnablePeerAccess(first, 1), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuCtxEnablePeerAccess(first, 0), CUDA_SUCCESS);
    EXPECT_EQ(cuCtxEnablePeerAccess(first, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    switch_to(0);
    EXPECT_EQ(cuCtxEnablePeerAccess(second, 0), CUDA_SUCCESS);
    check(cuDevicePrimaryCtxReset_v2(1));
    EXPECT_EQ(cuCtxEnablePeerAccess(second, 0), CUDA_ERROR_INVALID_CONTEXT);
    check(cuDevicePrimaryCtxRetain(&second, 1));
    EXPECT_EQ(cuCtxEnablePeerAccess(second, 0), CUDA_SUCCESS);
  });
}

TEST(PeerAccess, CanBeSwitchedOffAndCopiesStillWork) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2", "GANGWAY_SIM_PEER_ACCESS=off"}}, [] {
    const Pair pair;
    EXPECT_EQ(can_access(1, 0), 0);
    EXPECT_EQ(cuCtxEnablePeerAccess(pair.first, 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    check(pair.copy(4));
    EXPECT_EQ(pair.to.first_word(), 0x09090909);
  });
}

TEST(PeerAccess, LetsKernelsReadInThatDirectionOnly) {
  in_new_process({two_devices.environment, {"in the memory of another device"}}, [] {
    const Pair pair;
    check(cuCtxEnablePeerAccess(pair.first, 0));
    const Kernels on_second;
    check(on_second.copy_word(nullptr, pair.to.address(), pair.from.address()));
    EXPECT_EQ(pair.to.first_word(), 0x09090909);
    switch_to(0);
    const Kernels on_first;
    check(on_first.copy_word(nullptr, pair.from.address(), pair.to.address()));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  });
}

TEST(PeerCopy, GoesThroughTheHostUntilAccessIsEnabled) {
  DriverCounts counts = counts_of_process(two_devices, [] {
    const Pair pair;
    EXPECT_EQ(cuMemcpyPeerAsync(pair.to.address(), pair.first, pair.from.address(), pair.first, 4,
                                nullptr),
              CUDA_ERROR_INVALID_VALUE);
    check(pair.copy(1));
    check(cuMemcpyDtoDAsync_v2(pair.to.address(), pair.from.address(), 2, nullptr));
    check(cuCtxEnablePeerAccess(pair.first, 0));
    // LLVM's runtime swaps the contexts like this.
    check(cuMemcpyPeerAsync(pair.to.address(), pair.first, pair.from.address(), pair.second, 4,
                            nullptr));
    check(cuMemcpyDtoDAsync_v2(pair.from.address(), pair.to.address(), 8, nullptr));
    check(cuMemcpyDtoDAsync_v2(pair.to.address(), pair.to.address() + 16, 16, nullptr));
  });
  EXPECT_EQ(counts["bytes_from_device"], 3);
  EXPECT_EQ(counts["bytes_to_device"], 3);
  EXPECT_EQ(counts["bytes_between_devices"], 12);
}

TEST(PeerCopy, OfARectangleFollowsTheWorkOfBothDevices) {
  in_new_process(two_devices, [] {
    const Pair pair;
    switch_to(0);
    check(cuMemsetD8Async(pair.from.address(), 7, 64, nullptr));
    switch_to(1);
    const auto end = [](const DeviceMemory &memory, CUcontext context, std::size_t pitch) {
      return CopyEnd3D{.memory_type = CU_MEMORYTYPE_DEVICE,
                       .device = memory.address(),
                       .context = context,
                       .pitch = pitch,
                       .height = 2};
    };
    CUDA_MEMCPY3D_PEER copy{end(pair.from, pair.first, 16), end(pair.to, pair.second, 8), 1, 2, 2};
    check(cuMemcpy3DPeer(&copy));
    copy.to.x_bytes = 1;
    copy.depth = 1;
    check(cuMemcpy3DPeerAsync(&copy, nullptr));
    EXPECT_EQ(pair.to.read<std::uint64_t>(),
              (std::vector<std::uint64_t>{0x707, 0x707, 7, 7, 0, 0, 0, 0}));
    copy.to.context = pair.first;
    EXPECT_EQ(cuMemcpy3DPeer(&copy), CUDA_ERROR_INVALID_VALUE);
  });
}

TEST(ManagedMemory, IsReachedByTheHostAndByEveryDevice) {
  in_new_process(two_devices, [] {
    use_device();
    CUdeviceptr address = 0;
    check(cuMemAllocManaged(&address, 4, 1));
    auto &word = *reinterpret_cast<std::uint32_t *>(address);
    word = 1;
    for (const CUdevice device : {0, 1}) {
      switch_to(device);
      const Kernels kernels;
      check(kernels.append(nullptr, address, 2 + device));
      check(cuCtxSynchronize());
    }
    EXPECT_EQ(word, 123);
    int is_managed = 0;
    check(cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address));
    EXPECT_EQ(is_managed, 1);
    EXPECT_EQ(cuMemFreeHost(&word), CUDA_ERROR_INVALID_VALUE);
    check(cuMemFree_v2(address));
  });
}

TEST(Occupancy, IsLimitedByRegistersAndSharedMemory) {
  use_device();
  const Module module(modern_preamble + ".visible .entry nothing() { ret; }");
  CUfunction kernel = module.function("nothing");
  const auto blocks_of = [&](int threads, std::size_t shared_bytes) {
    int blocks = -1;
    check(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes));
    return blocks;
  };
  EXPECT_EQ(blocks_of(1, 0), 32);
  EXPECT_EQ(blocks_of(65, 0), 10);
  EXPECT_EQ(blocks_of(1024, 0), 1);
  EXPECT_EQ(blocks_of(1025, 0), 0);
  EXPECT_EQ(blocks_of(32, 16 << 10), 4);
  EXPECT_EQ(blocks_of(32, 21845), 2);
  EXPECT_EQ(blocks_of(32, 49 << 10), 0);
  int blocks = 0;
  EXPECT_EQ(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 0, 0),
            CUDA_ERROR_INVALID_VALUE);
}

TEST(HostPins, CountRegistrationsButNoCopies) {
  DriverCounts counts = counts_of_process({}, [] {
    use_device();
    std::array<char, 64> bytes{};
    DeviceMemory(64).write(bytes.data(), bytes.size());
    check(cuMemHostRegister_v2(bytes.data(), bytes.size(), 0));
  });
  EXPECT_EQ(counts["host_pins"], 1);
}

} // namespace
} // namespace gangway::harness
