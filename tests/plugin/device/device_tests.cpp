// The fast path's bounds, and the orders of events that random work seldom or never comes to.
#include "formats/values.hpp"
#include "plugin/os/log.hpp"
#include "tests/cuda_harness/new_process.hpp"
#include "tests/plugin/device/rig.hpp"

#include <gmock/gmock.h>

#include <future>

namespace gangway::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::size_t mebibyte = 1 << 20;

template <class T>
std::string refusal_of(const Result<T> &result) {
  return result || result.error().verdict != Verdict::fatal ? "not refused"
                                                            : explain("", result.error());
}

/// Starts the region anew, and leaves it between its kernel and its downloads.
DeviceRange run_kernel_on(Rig &rig, Region &region, const Bytes &bytes) {
  // Only a kernel that is known to run alone has its block read ahead.
  rig.kernel.overlap_credit = 0;
  region = {};
  const DeviceRange block = rig.allocate(bytes, &region);
  must(rig.mix(block, block, 1, &region));
  return block;
}

/// Whether a download is served from a copy: if so, it misses a write that the Device can't know
/// of.
bool is_read_ahead(Rig &rig, const Region *region, DeviceRange block) {
  const Bytes foreign = pattern(block.size, 99);
  rig.outsider().poke(block.start, foreign);
  return rig.download(block, region) != foreign;
}

GANGWAY_ON_EACH_BACKEND(ReadAhead);
GANGWAY_ON_EACH_BACKEND(Uploads);
GANGWAY_ON_EACH_BACKEND(Memory);
GANGWAY_ON_EACH_BACKEND(Loss);

TEST_P(ReadAhead, ServesOnlyASmallBlockOnTheFastPath) {
  for (const bool plain : {false, true})
    for (const std::size_t size :
         {TransferEngine::largest_read_ahead, TransferEngine::largest_read_ahead + 1}) {
      Rig rig(GetParam(), {.plain = plain});
      Region region;
      const Bytes bytes = pattern(size, 1);
      EXPECT_EQ(is_read_ahead(rig, &region, run_kernel_on(rig, region, bytes)),
                !plain && size <= TransferEngine::largest_read_ahead);
    }
}

TEST_P(ReadAhead, ServesOnlyTheRegionsOwnDownloads) {
  Rig rig(GetParam(), {});
  Region region;
  const Bytes bytes = pattern(100, 1);
  const DeviceRange block = run_kernel_on(rig, region, bytes);
  EXPECT_FALSE(
      std::async(std::launch::async, [&] { return is_read_ahead(rig, nullptr, block); }).get());
}

TEST_P(ReadAhead, EndsWhenTheBlockIsReleased) {
  Rig rig(GetParam(), {});
  Region region;
  const Bytes bytes = pattern(100, 1);
  const DeviceRange block = run_kernel_on(rig, region, bytes);
  must(rig.device().allocator.release(block.start, &region));
  ASSERT_EQ(must(rig.device().allocator.allocate(block.size)), block.start);
  EXPECT_FALSE(is_read_ahead(rig, &region, block));
}

TEST_P(ReadAhead, StopsWhenUnusedAndResumesWhenMissed) {
  Rig rig(GetParam(), {});
  Region region;
  const Bytes bytes = pattern(100, 1);
  for (int round = 0; round < 2; ++round)
    must(rig.device().allocator.release(run_kernel_on(rig, region, bytes).start, &region));
  EXPECT_FALSE(is_read_ahead(rig, &region, run_kernel_on(rig, region, bytes)));
  EXPECT_TRUE(is_read_ahead(rig, &region, run_kernel_on(rig, region, bytes)));
}

TEST_P(Uploads, AllArriveThoughTheyOverfillTheStagingMemory) {
  Rig rig(GetParam(), {});
  Region region;
  std::vector<DeviceRange> blocks(3 * Staging::capacity / Staging::largest_upload);
  for (std::uint32_t index = 0; index < blocks.size(); ++index)
    blocks[index] = rig.allocate(pattern(Staging::largest_upload, index), &region);
  for (std::uint32_t index = 0; index < blocks.size(); ++index)
    EXPECT_TRUE(rig.download(blocks[index]) == pattern(Staging::largest_upload, index)) << index;
}

TEST_P(Uploads, KeepTheirOrderHoweverManyAreInFlight) {
  Rig rig(GetParam(), {});
  Region region;
  Bytes expected = pattern(300, 0);
  const DeviceRange block = rig.allocate(expected, &region);
  // Each covers all but the first byte of the one before.
  for (std::size_t start = 1; start < expected.size(); ++start) {
    const Bytes bytes = pattern(expected.size() - start, start);
    must(rig.device().transfers.upload(block.start + start, bytes.data(), bytes.size(), &region));
    expected[start] = bytes[0];
  }
  EXPECT_EQ(rig.download(block), expected);
}

TEST_P(Memory, GoesBackToTheDriverOnlyAfterItsUpload) {
  Rig rig(GetParam(), {.pool_limit = 0});
  const DeviceRange kept = rig.allocate(pattern(100, 1));
  // Several times, because the driver starts queued work by itself after a while.
  for (int round = 0; round < 10; ++round) {
    Region region;
    must(rig.device().allocator.release(rig.allocate(pattern(100, 2), &region).start, &region));
    EXPECT_EQ(rig.download(kept), pattern(100, 1));
  }
}

TEST_P(Memory, IdleBlocksStayWithinTheLimit) {
  Rig rig(GetParam(), {.pool_limit = 3 * mebibyte});
  const std::size_t at_start = rig.outsider().free_bytes();
  std::vector<DevicePointer> blocks(8);
  for (DevicePointer &block : blocks)
    block = must(rig.device().allocator.allocate(mebibyte));
  for (const DevicePointer block : blocks)
    must(rig.device().allocator.release(block));
  EXPECT_EQ(at_start - rig.outsider().free_bytes(), 3 * mebibyte);
  must(rig.device().allocator.trim());
  EXPECT_EQ(rig.outsider().free_bytes(), at_start);
}

TEST_P(Memory, IdleBlocksAndScratchGiveWayWhenItRunsOut) {
  harness::in_new_process({.environment = {"GANGWAY_SIM_MEMORY=10M"}}, [] {
    Rig rig(GetParam(), {.pool_limit = 10 * mebibyte});
    const std::size_t at_start = rig.outsider().free_bytes();
    const DeviceRange block = rig.allocate(pattern(4096, 1));
    must(rig.mix(block, block, 1, nullptr, 4 * mebibyte));
    must(rig.device().allocator.release(must(rig.device().allocator.allocate(4 * mebibyte))));
    // All that is left, which the pool would otherwise round up.
    const DevicePointer rest = must(rig.device().allocator.allocate(at_start - 4096));
    EXPECT_THAT(refusal_of(rig.device().allocator.allocate(1000)),
                HasSubstr("asked for 1000 bytes; this process has " +
                          formats::format_size(at_start) +
                          " in use; 0 bytes of the device's 10 MiB is free"));
    must(rig.device().allocator.release(rest));
    must(rig.mix(block, block, 1, nullptr, 9 * mebibyte));
  });
}

TEST_P(Memory, MisuseIsRefusedThoughTheBlockIsPooled) {
  Rig rig(GetParam(), {});
  Device &device = rig.device();
  Bytes bytes = pattern(101, 1);
  const DeviceRange block = rig.allocate(pattern(100, 2));
  EXPECT_THAT(refusal_of(device.transfers.upload(block.start, bytes.data(), 101)),
              HasSubstr("invalid size: 101 bytes at offset 0"));
  EXPECT_THAT(refusal_of(device.transfers.download(bytes.data(), block.start + 100, 1)),
              HasSubstr("invalid size"));
  EXPECT_THAT(refusal_of(device.transfers.fill(block.start + 50, 0, 51)),
              HasSubstr("invalid size"));
  EXPECT_THAT(refusal_of(device.transfers.copy(block.start, block.start + 90, 11)),
              HasSubstr("invalid size"));
  EXPECT_THAT(refusal_of(device.allocator.release(block.start + 8)),
              HasSubstr("not the start of a live allocation"));
  EXPECT_EQ(rig.download(block), pattern(100, 2));
  must(device.allocator.release(block.start));
  EXPECT_THAT(refusal_of(device.allocator.release(block.start)),
              HasSubstr("not the start of a live allocation"));
  EXPECT_THAT(refusal_of(device.transfers.download(bytes.data(), block.start, 1)),
              HasSubstr("memory that was freed"));
}

TEST_P(Loss, NamesTheKernelAndStays) {
  harness::in_new_process([] {
    Rig rig(GetParam(), {});
    const DeviceRange block = rig.allocate(pattern(100, 1));
    const Result<> failed = rig.mix({DevicePointer{8}, 100}, block, 1);
    ASSERT_THAT(refusal_of(failed),
                HasSubstr(GetParam() == Vendor::hsa ? "HSA_STATUS_ERROR_MEMORY_FAULT"
                                                    : "CUDA_ERROR_ILLEGAL_ADDRESS"));
    EXPECT_EQ(failed.error().kernel, "mix");
    EXPECT_EQ(refusal_of(rig.device().transfers.fill(block.start, 0, 1)), refusal_of(failed));
  });
}

TEST(Stacks, BeyondThePoolsLimitGoAtTheNextAllocationAsUnderGccsPlugin) {
  Rig rig(Vendor::cuda, {.pool_limit = 1 << 20}, StockRuntime::libgomp);
  const DeviceRange block = rig.allocate(pattern(64, 1));
  const std::size_t without_stacks = rig.outsider().free_bytes();
  for (const std::size_t stacks : {128 << 20, 129 << 20}) {
    must(rig.mix(block, block, 1, nullptr, stacks));
    must(rig.device().allocator.allocate(256));
    EXPECT_EQ(without_stacks - rig.outsider().free_bytes() >= stacks, stacks == 128 << 20);
  }
}

} // namespace
} // namespace gangway::testing
