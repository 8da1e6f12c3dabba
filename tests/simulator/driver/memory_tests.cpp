/// Allocation, copies and pinned memory. True of a real driver too.
#include "tests/simulator/driver/sample_kernels.hpp"

namespace gangway::harness {
namespace {

constexpr unsigned register_mapped = 2; // CU_MEMHOSTREGISTER_DEVICEMAP

class Allocation : public OnDevice {};

TEST_F(Allocation, IsAlignedAndKnowsItsRange) {
  const DeviceMemory block(1024);
  EXPECT_EQ(block.address() % 256, 0);
  for (const std::size_t offset : {0, 1, 1023}) {
    CUdeviceptr base{};
    std::size_t bytes = 0;
    check(cuMemGetAddressRange_v2(&base, &bytes, block.address() + offset));
    EXPECT_EQ(base, block.address());
    EXPECT_EQ(bytes, 1024);
  }
  EXPECT_EQ(cuMemGetAddressRange_v2(nullptr, nullptr, block.address()), CUDA_SUCCESS);
  CUdeviceptr base{};
  EXPECT_EQ(cuMemGetAddressRange_v2(&base, nullptr, address_of(&base)), CUDA_ERROR_NOT_FOUND);
}

TEST_F(Allocation, MayBeFreedRightAfterASynchronousCopyOrFill) {
  const auto then_free = [](const auto &use) {
    CUdeviceptr block{};
    check(cuMemAlloc_v2(&block, 4));
    use(block);
    EXPECT_EQ(cuMemFree_v2(block), CUDA_SUCCESS);
    EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
  };
  std::uint32_t word = 7;
  then_free([&](CUdeviceptr block) { check(cuMemcpyHtoD_v2(block, &word, 4)); });
  then_free([&](CUdeviceptr block) { check(cuMemsetD8_v2(block, 1, 4)); });
  then_free([&](CUdeviceptr block) {
    check(cuMemsetD8_v2(block, 1, 4));
    check(cuMemcpyDtoD_v2(memory.address(), block, 4));
  });
  check(cuMemcpyDtoH_v2(&word, memory.address(), 4));
  EXPECT_EQ(word, 0x01010101);
}

TEST_F(Allocation, ManagedMemoryIsReachedFromBothSides) {
  constexpr unsigned attach_global = 1; // CU_MEM_ATTACH_GLOBAL
  CUdeviceptr address{};
  check(cuMemAllocManaged(&address, 4, attach_global));
  auto &word = *reinterpret_cast<std::uint32_t *>(address);
  word = 4;
  check(kernels.append(nullptr, address, 5));
  check(cuCtxSynchronize());
  EXPECT_EQ(word, 45);
  EXPECT_EQ(cuMemFree_v2(address), CUDA_SUCCESS);
}

TEST_F(Allocation, APointerTellsWhereItPoints) {
  int value = 0;
  check(cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory.address() + 5));
  EXPECT_EQ(value, CU_MEMORYTYPE_DEVICE);
  check(cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, memory.address()));
  EXPECT_EQ(value, CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
  check(cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, memory.address()));
  EXPECT_EQ(value, 0);
  CUcontext owner = nullptr;
  check(cuPointerGetAttribute(static_cast<void *>(&owner), CU_POINTER_ATTRIBUTE_CONTEXT,
                              memory.address()));
  EXPECT_EQ(owner, use_device());
  check(cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pinned.device_address()));
  EXPECT_EQ(value, CU_MEMORYTYPE_HOST);
  EXPECT_EQ(cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address_of(&value)),
            CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Allocation, AThreadWithoutAContextCanAskForAPointersOwner) {
  CUcontext owner = nullptr;
  check(cuCtxSetCurrent(nullptr));
  const CUresult status = cuPointerGetAttribute(static_cast<void *>(&owner),
                                                CU_POINTER_ATTRIBUTE_CONTEXT, memory.address());
  EXPECT_EQ(status, CUDA_SUCCESS);
  EXPECT_EQ(owner, use_device());
}

class Copies : public OnDevice {
protected:
  Stream stream{CU_STREAM_NON_BLOCKING};
};

TEST_F(Copies, BeyondAnAllocationAreRefusedWithoutHarm) {
  // Large, because a real driver checks against the slab that it carves small blocks from.
  std::vector<char> host(16 << 20);
  EXPECT_EQ(cuMemcpyHtoD_v2(memory.address(), host.data(), host.size()), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoH_v2(host.data(), memory.address(), host.size()), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD8_v2(memory.address(), 1, host.size()), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyHtoD_v2(0, host.data(), 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(memory.first_word(), 0);
}

TEST_F(Copies, FindTheirDirectionFromTheAddresses) {
  const std::uint32_t source = 6;
  std::uint32_t middle = 0;
  std::uint32_t end = 0;
  check(cuMemcpy(memory.address(), address_of(&source), 4));
  check(cuMemcpy(memory.address() + 4, memory.address(), 4));
  check(cuMemcpy(address_of(&middle), memory.address() + 4, 4));
  check(cuMemcpy(address_of(&end), address_of(&middle), 4));
  EXPECT_EQ(end, 6);
}

TEST_F(Copies, OfRectanglesFollowBothPitches) {
  std::string rows = "abcde"
                     "fghij"
                     "klmno";
  for (const auto copy : {cuMemcpy2D_v2, cuMemcpy2DUnaligned_v2}) {
    const DeviceMemory block(16, '.');
    CUDA_MEMCPY2D rectangle = {.from = {.x_bytes = 2,
                                        .y = 1,
                                        .memory_type = CU_MEMORYTYPE_HOST,
                                        .host = rows.data(),
                                        .pitch = 5},
                               .to = {.x_bytes = 1,
                                      .y = 2,
                                      .memory_type = CU_MEMORYTYPE_DEVICE,
                                      .device = block.address(),
                                      .pitch = 4},
                               .width_bytes = 3,
                               .height = 2};
    check(copy(&rectangle));
    EXPECT_EQ(std::string(block.read<char>().data(), 16), ".........hij.mno");
    rectangle.to.pitch = 2;
    EXPECT_EQ(copy(&rectangle), CUDA_ERROR_INVALID_VALUE);
  }
}

TEST_F(Copies, OfBoxesFollowBothHeights) {
  const DeviceMemory block(18);
  block.write("abcdef"
              "ghijkl"
              "mnopqr",
              18);
  std::string planes(12, '.');
  const CUDA_MEMCPY3D rect = {.from = {.x_bytes = 1,
                                       .z = 1,
                                       .memory_type = CU_MEMORYTYPE_DEVICE,
                                       .device = block.address(),
                                       .pitch = 3,
                                       .height = 2},
                              .to = {.y = 1,
                                     .memory_type = CU_MEMORYTYPE_HOST,
                                     .host = planes.data(),
                                     .pitch = 2,
                                     .height = 3},
                              .width_bytes = 2,
                              .height = 2,
                              .depth = 2};
  check(cuMemcpy3D_v2(&rect));
  EXPECT_EQ(planes, "..hikl..noqr");
}

TEST_F(Copies, APageableSourceMayBeReusedAtOnce) {
  std::uint32_t word = 5;
  check(cuMemcpyHtoD_v2(memory.address(), &word, 4));
  word = 6;
  check(cuMemcpyHtoD_v2(memory.address() + 4, &word, 4));
  EXPECT_EQ(memory.first_word(), 5);
}

TEST_F(Copies, APageableUploadDrainsTheStreamFirst) {
  const std::uint32_t word = 5;
  check(kernels.append(nullptr, pinned.device_address(), 1));
  check(cuMemcpyHtoD_v2(memory.address(), &word, 4));
  EXPECT_EQ(pinned[0], 1);
  EXPECT_EQ(memory.first_word(), 5);
}

TEST_F(Copies, APinnedUploadIsFinishedOnReturn) {
  pinned[0] = 5;
  check(cuMemcpyHtoD_v2(memory.address(), pinned.data(), 4));
  pinned[0] = 6;
  check(kernels.copy_word(stream, pinned.device_address() + 4, memory.address()));
  check(cuStreamSynchronize(stream));
  EXPECT_EQ(pinned[1], 5);
}

TEST_F(Copies, AMemsetOfPinnedMemoryIsFinishedOnReturn) {
  check(cuMemsetD8_v2(pinned.device_address() + 1, 0xab, 2));
  EXPECT_EQ(pinned[0], 0x00abab00);
}

TEST_F(Copies, AsynchronousOnesKeepTheirPlaceInTheStream) {
  pinned[0] = 1;
  check(cuMemsetD8Async(memory.address(), 0xff, 12, stream));
  check(cuMemcpyHtoDAsync_v2(memory.address(), pinned.data(), 4, stream));
  check(kernels.append(stream, memory.address(), 2));
  check(cuMemcpyDtoDAsync_v2(memory.address() + 4, memory.address(), 4, stream));
  check(kernels.append(stream, memory.address() + 4, 3));
  check(cuMemcpyDtoHAsync_v2(pinned.data() + 1, memory.address(), 12, stream));
  check(cuStreamSynchronize(stream));
  EXPECT_THAT(std::vector(pinned.data(), pinned.data() + 5),
              testing::ElementsAre(1, 12, 123, 0xffffffff, 0));
}

TEST_F(Copies, AsynchronousOnesAcceptPageableMemory) {
  const std::vector<std::uint32_t> source(16, 0x01020304);
  std::vector<std::uint32_t> copy(16);
  check(cuMemcpyHtoDAsync_v2(memory.address(), source.data(), 64, stream));
  check(cuMemcpyDtoHAsync_v2(copy.data(), memory.address(), 64, stream));
  check(cuStreamSynchronize(stream));
  EXPECT_EQ(copy, source);
}

/// Reverse offload needs this: the kernel waits on device memory, which only a copy can change.
TEST_F(Copies, ServeARunningKernel) {
  check(kernels.wait_for_host(nullptr, memory.address()));
  EXPECT_TRUE(eventually([&] {
    check(cuMemcpyDtoHAsync_v2(pinned.data(), memory.address() + 4, 4, stream));
    check(cuStreamSynchronize(stream));
    return pinned[0] == 1;
  }));
  EXPECT_EQ(cuStreamQuery(nullptr), CUDA_ERROR_NOT_READY);
  pinned[0] = 1;
  check(cuMemcpyHtoDAsync_v2(memory.address(), pinned.data(), 4, stream));
  EXPECT_EQ(cuStreamSynchronize(nullptr), CUDA_SUCCESS);
  EXPECT_EQ(cuStreamSynchronize(stream), CUDA_SUCCESS);
}

class Pinning : public OnDevice {};

TEST_F(Pinning, AllocatedMemoryHasOneAddressOnBothSides) {
  void *block = nullptr;
  check(cuMemAllocHost_v2(&block, 64));
  auto *words = static_cast<std::uint32_t *>(block);
  CUdeviceptr address{};
  check(cuMemHostGetDevicePointer_v2(&address, words + 3, 0));
  EXPECT_EQ(address, address_of(words + 3));
  words[3] = 4;
  check(kernels.append(nullptr, address, 5));
  check(cuCtxSynchronize());
  EXPECT_EQ(words[3], 45);
  EXPECT_EQ(cuMemFreeHost(block), CUDA_SUCCESS);
  EXPECT_EQ(cuMemFreeHost(&address), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Pinning, TheProgramsOwnMemoryIsRegisteredOnce) {
  alignas(4096) static std::uint32_t words[2048];
  CUdeviceptr address{};
  check(cuMemHostRegister_v2(words, sizeof words, register_mapped));
  EXPECT_EQ(cuMemHostRegister_v2(words, sizeof words, 0),
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  EXPECT_EQ(cuMemHostRegister_v2(words + 1024, 64, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  check(cuMemHostGetDevicePointer_v2(&address, words, 0));
  words[2047] = 4;
  check(kernels.append(nullptr, address + sizeof words - 4, 5));
  check(cuCtxSynchronize());
  EXPECT_EQ(words[2047], 45);
  EXPECT_EQ(cuMemHostUnregister(words), CUDA_SUCCESS);
  EXPECT_EQ(cuMemHostUnregister(words), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

} // namespace
} // namespace gangway::harness
