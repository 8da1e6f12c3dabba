#include "plugin/device/memory_pool.hpp"

#include <gtest/gtest.h>

namespace gangway {
namespace {

constexpr DevicePointer first{0x10000};
constexpr DevicePointer second{0x20000};
constexpr DevicePointer third{0x30000};

constexpr MemoryPool::RegionId region = 1;

TEST(MemoryPool, RoundsUpARegionsBlockByLittle) {
  const MemoryPool pool(std::uint64_t{1} << 30);
  EXPECT_EQ(pool.capacity_for(1, region), 256);
  EXPECT_EQ(pool.capacity_for(257, region), 512);
  EXPECT_EQ(pool.capacity_for(65536, region), 65536);
  EXPECT_EQ(pool.capacity_for(65537, region), 65536 + 8192);
  EXPECT_EQ(pool.capacity_for((512 << 20) + 1, region), (512 << 20) + (128 << 10));
}

TEST(MemoryPool, OnlyAlignsALastingBlock) {
  EXPECT_EQ(MemoryPool(1 << 30).capacity_for(65537), 65536 + 256);
}

TEST(MemoryPool, BoundsTheRoundingOfAllBlocksInUse) {
  MemoryPool pool(1 << 30);
  constexpr std::size_t bytes = (1 << 20) + 256;
  constexpr std::size_t rounded = (1 << 20) + (128 << 10);
  pool.add(DevicePointer{1 << 24}, bytes, rounded, region);
  ASSERT_EQ(pool.capacity_for(bytes, region), rounded);
  pool.add(DevicePointer{2 << 24}, bytes, rounded, region);
  EXPECT_EQ(pool.capacity_for(bytes, region), bytes);
  pool.retire(DevicePointer{1 << 24});
  EXPECT_EQ(pool.capacity_for(bytes, region), rounded);
}

TEST(MemoryPool, ReusesAQuarantinedBlockOnlyAfterAWaitThatBeganLater) {
  MemoryPool pool(4096);
  pool.add(first, 512, 512);
  pool.add(second, 512, 512);
  pool.quarantine(first);
  const std::uint64_t at_start_of_wait = pool.quarantine_count();
  pool.quarantine(second);
  EXPECT_FALSE(pool.reuse(512));
  EXPECT_FALSE(pool.use_of(first));
  pool.end_quarantine(at_start_of_wait);
  EXPECT_EQ(pool.reuse(512), first);
  EXPECT_FALSE(pool.reuse(512));
}

TEST(MemoryPool, DoesNotRoundWhatItCouldNeverKeep) {
  EXPECT_EQ(MemoryPool(1000).capacity_for(1001), 1001);
  EXPECT_EQ(MemoryPool(1000).capacity_for(SIZE_MAX), SIZE_MAX);
}

TEST(MemoryPool, ReusesOnlyAnIdleBlockOfTheSameCapacity) {
  MemoryPool pool(4096);
  pool.add(first, 300, 512);
  EXPECT_FALSE(pool.reuse(300));
  ASSERT_TRUE(pool.retire(first));
  EXPECT_FALSE(pool.reuse(256));
  EXPECT_FALSE(pool.reuse(513));
  EXPECT_EQ(pool.reuse(400), first);
  EXPECT_EQ(pool.bytes_in_use(), 400);
  EXPECT_EQ(pool.find(first + 511).value_or(DeviceRange{}).size, 400);
  EXPECT_FALSE(pool.find(first + 512));
}

TEST(MemoryPool, EvictsTheBlockThatHasBeenIdleLongest) {
  MemoryPool pool(1024);
  for (const DevicePointer block : {first, second, third})
    pool.add(block, 512, 512);
  for (const DevicePointer block : {second, first, third})
    pool.retire(block);
  EXPECT_EQ(pool.evict(false), second);
  EXPECT_FALSE(pool.evict(false));
  EXPECT_FALSE(pool.find(second));
  EXPECT_EQ(pool.evict(true), first);
}

TEST(MemoryPool, KeepsSmallBlocksWhenAHugeOneComesBack) {
  MemoryPool pool(1024);
  pool.add(first, 512, 512);
  pool.add(second, 5000, 5000);
  pool.retire(first);
  pool.retire(second);
  EXPECT_EQ(pool.evict(false), second);
  EXPECT_FALSE(pool.evict(false));
}

} // namespace
} // namespace gangway
