// The HSA back end's copies: staged, direct, rectangular and between GPUs.
#include "plugin/hal/hsa/staging_buffers.hpp"
#include "plugin/runtime/enumerate_devices.hpp"
#include "tests/cuda_harness/new_process.hpp"
#include "tests/plugin/device/rig.hpp"

#include <cstring>
#include <thread>

namespace gangway::testing {
namespace {

constexpr std::size_t largest_staged = hsa::StagingBuffers::buffer_bytes;

/// The software driver's GPUs, all open.
class Gpus {
public:
  explicit Gpus(StockRuntime stock = StockRuntime::libgomp) {
    must(driver_->start());
    for (int ordinal = 0, count = must(driver_->count()); ordinal < count; ++ordinal)
      backends_.push_back(must(driver_->open(ordinal, stock)));
  }
  Gpus(const Gpus &) = delete;
  Gpus &operator=(const Gpus &) = delete;
  ~Gpus() {
    for (const std::unique_ptr<Backend> &backend : backends_)
      std::ignore = backend->close();
  }

  Backend &operator[](std::size_t ordinal) { return *backends_.at(ordinal); }

private:
  std::unique_ptr<Driver> driver_ = make_driver(Vendor::hsa);
  std::vector<std::unique_ptr<Backend>> backends_;
};

DeviceRange put(Backend &gpu, const Bytes &bytes) {
  const DevicePointer start = must(gpu.allocate(bytes.size()));
  must(gpu.queue_upload(gpu.first_queue(), start, bytes.data(), bytes.size()));
  must(gpu.wait(gpu.first_queue(), Wait::queue));
  return {start, bytes.size()};
}

Bytes get(Backend &gpu, DeviceRange range) {
  Bytes bytes(range.size);
  must(gpu.download(bytes.data(), range.start, range.size));
  return bytes;
}

bool send(Backend &from, DeviceRange source, Backend &to, DevicePointer destination) {
  const bool is_sent = must(from.queue_peer_copy(from.first_queue(), to.native(), destination,
                                                 source.start, source.size));
  must(from.wait(from.first_queue(), Wait::queue));
  return is_sent;
}

/// In such a process, a copy that pins pageable memory fails.
harness::Process without_pinning() {
  return {.environment = {"GANGWAY_SIM_FAULT=hsa_memory_copy:HSA_STATUS_ERROR_INVALID_ARGUMENT"}};
}

TEST(HsaCopies, KeepEveryByteAroundTheLargestStagedSize) {
  for (const StockRuntime stock : {StockRuntime::libgomp, StockRuntime::libomptarget}) {
    Gpus gpus(stock);
    Backend &gpu = gpus[0];
    for (const std::size_t size :
         {std::size_t{0}, std::size_t{1}, largest_staged - 1, largest_staged, largest_staged + 1}) {
      Bytes expected = pattern(size + 8, 1);
      const DeviceRange block = put(gpu, expected);
      const Bytes part = pattern(size + 1, 2);
      must(gpu.queue_upload(gpu.first_queue(), block.start + 3, part.data() + 1, size));
      std::copy_n(part.begin() + 1, size, expected.begin() + 3);
      EXPECT_TRUE(get(gpu, block) == expected) << size;

      Bytes seen(size + 2);
      must(gpu.queue_download(gpu.first_queue(), seen.data() + 1, block.start + 3, size));
      must(gpu.wait(gpu.first_queue(), Wait::queue));
      EXPECT_TRUE(std::equal(part.begin() + 1, part.end(), seen.begin() + 1)) << size;
      EXPECT_EQ(seen.front() | seen.back(), 0);
      must(gpu.release(block.start));
    }
  }
}

TEST(HsaCopies, MoreThreadsThanBuffersPinNothing) {
  harness::in_new_process(without_pinning(), [] {
    Gpus gpus;
    Backend &gpu = gpus[0];
    std::array<std::jthread, 2 * hsa::StagingBuffers::most_buffers> threads;
    for (std::uint32_t seed = 0; seed < threads.size(); ++seed)
      threads.at(seed) = std::jthread([&gpu, seed] {
        const Bytes bytes = pattern(seed == 0 ? largest_staged : 1000 + seed, seed);
        for (int round = 0; round < 10; ++round)
          EXPECT_TRUE(get(gpu, put(gpu, bytes)) == bytes);
      });
  });
}

TEST(HsaCopies, ALockedRangeGoesStraightToTheCopyEngineUntilItIsUnlocked) {
  harness::in_new_process(without_pinning(), [] {
    Gpus gpus;
    Backend &gpu = gpus[0];
    Bytes memory = pattern(3 * largest_staged, 1);
    const Bytes before = memory;
    const DevicePointer block = must(gpu.allocate(memory.size()));
    const QueueHandle queue = gpu.first_queue();
    must(gpu.pin(memory.data(), memory.size() - 1));
    must(gpu.queue_upload(queue, block, memory.data() + 5, 2 * largest_staged));
    must(gpu.queue_download(queue, memory.data(), block, 2 * largest_staged));
    must(gpu.wait(queue, Wait::queue));
    EXPECT_EQ(std::memcmp(memory.data(), before.data() + 5, 2 * largest_staged), 0);
    EXPECT_FALSE(gpu.queue_upload(queue, block, memory.data(), memory.size()));
    must(gpu.unpin(memory.data()));
    EXPECT_FALSE(gpu.queue_upload(queue, block, memory.data(), 2 * largest_staged));
  });
}

TEST(HsaCopies, OnlyMemoryThatTheRuntimeDoesNotKnowIsPageable) {
  Gpus gpus;
  Backend &gpu = gpus[0];
  Bytes own(100);
  EXPECT_TRUE(must(gpu.is_pageable(own.data())));
  must(gpu.pin(own.data(), own.size()));
  EXPECT_FALSE(must(gpu.is_pageable(own.data() + 99)));
  must(gpu.unpin(own.data()));
  EXPECT_TRUE(must(gpu.is_pageable(own.data())));
  EXPECT_FALSE(must(gpu.is_pageable(must(gpu.allocate_host(100, HostMemory::pinned)) + 1)));

  // Under GCC the host's side of a copy may be such memory.
  const DeviceRange source = put(gpu, pattern(100, 1));
  const DeviceRange destination = put(gpu, own);
  EXPECT_FALSE(must(gpu.is_pageable(hsa::native_pointer(source.start))));
  must(gpu.queue_upload(gpu.first_queue(), destination.start, hsa::native_pointer(source.start),
                        source.size));
  EXPECT_EQ(get(gpu, destination), pattern(100, 1));
  must(gpu.release(source.start));
  must(gpu.release(destination.start));
}

TEST(HsaCopies, BlocksAreOpenedToEachPeerAndAgainAfterTheyWereFreed) {
  for (const StockRuntime stock : {StockRuntime::libgomp, StockRuntime::libomptarget})
    harness::in_new_process({.environment = {"GANGWAY_SIM_DEVICES=3"}}, [stock] {
      Gpus gpus(stock);
      for (std::uint32_t round = 0; round < 3; ++round) {
        const Bytes bytes = pattern(5000, round);
        const DeviceRange source = put(gpus[0], bytes);
        const std::array blocks{source, put(gpus[1], Bytes(5000)), put(gpus[2], Bytes(5000))};
        for (const std::size_t peer : {1, 2, 1}) {
          ASSERT_TRUE(send(gpus[0], {source.start + 1, 4999}, gpus[peer], blocks[peer].start));
          EXPECT_EQ(get(gpus[peer], {blocks[peer].start, 4999}),
                    Bytes(bytes.begin() + 1, bytes.end()));
        }
        auto *const pinned = must(gpus[1].allocate_host(5000, HostMemory::pinned));
        EXPECT_FALSE(send(gpus[0], source, gpus[1], on_device(pinned)));
        for (std::size_t ordinal = 0; ordinal < blocks.size(); ++ordinal)
          must(gpus[ordinal].release(blocks[ordinal].start));
      }
    });
}

TEST(HsaCopies, ARectangleGoesToAPeerOnlyIfTheGpusReachEachOther) {
  for (const bool reach : {true, false})
    harness::in_new_process(
        {.environment = {"GANGWAY_SIM_DEVICES=2",
                         std::string("GANGWAY_SIM_PEER_ACCESS=") + (reach ? "1" : "0")}},
        [reach] {
          Gpus gpus;
          const DeviceRange source = put(gpus[0], {1, 2, 3, 4, 5, 6, 7, 8});
          const DeviceRange block = put(gpus[1], Bytes(8));
          const RectCopy rect{2,
                              2,
                              1,
                              {address_of(block.start), true, 4, 2},
                              {address_of(source.start) + 1, true, 4, 2}};
          EXPECT_EQ(must(gpus[0].copy_rect_to_peer(gpus[1].native(), rect)), reach);
          EXPECT_EQ(get(gpus[1], block), (reach ? Bytes{2, 3, 0, 0, 6, 7, 0, 0} : Bytes(8)));
          EXPECT_EQ(send(gpus[0], source, gpus[1], block.start), reach);
        });
}

enum class Place { pageable, pinned, device };

/// Copies a rectangle that starts at these offsets, and checks all of the destination.
bool copy_and_check(Backend &gpu, RectCopy rect, Place to, Place from) {
  const auto size_for = [&](const RectCopy::End &end) {
    return end.start + rect.planes * end.rows_per_plane * end.pitch;
  };
  Bytes source = pattern(size_for(rect.from), 1);
  Bytes destination = pattern(size_for(rect.to), 2);
  const Bytes untouched = destination;
  Bytes expected = destination;
  for (std::size_t plane = 0; plane < rect.planes; ++plane)
    for (std::size_t row = 0; row < rect.rows; ++row) {
      const auto offset = [&](const RectCopy::End &end) {
        return end.start + (plane * end.rows_per_plane + row) * end.pitch;
      };
      std::memcpy(&expected[offset(rect.to)], &source[offset(rect.from)], rect.row_bytes);
    }
  const auto place = [&](RectCopy::End &end, Place where, Bytes &bytes) {
    if (where == Place::pinned)
      must(gpu.pin(bytes.data(), bytes.size()));
    end.is_on_device = where == Place::device;
    const DevicePointer base = end.is_on_device ? put(gpu, bytes).start : on_device(bytes.data());
    end.start += address_of(base);
    return base;
  };
  const DevicePointer to_base = place(rect.to, to, destination);
  const DevicePointer from_base = place(rect.from, from, source);
  const bool is_copied = must(gpu.copy_rect(rect));
  EXPECT_TRUE((to == Place::device ? get(gpu, {to_base, expected.size()}) : destination) ==
              (is_copied ? expected : untouched));
  for (const auto &[where, base] : {std::pair(to, to_base), std::pair(from, from_base)})
    if (where != Place::pageable)
      must(where == Place::device ? gpu.release(base) : gpu.unpin(hsa::native_pointer(base)));
  return is_copied;
}

TEST(HsaCopies, RectanglesAreOneCopyWhereTheEngineAllows) {
  using enum Place;
  Gpus gpus;
  Backend &gpu = gpus[0];
  for (const auto &[to, from] :
       {std::pair(device, pageable), std::pair(pageable, device), std::pair(device, pinned),
        std::pair(pinned, device), std::pair(device, device)}) {
    EXPECT_TRUE(copy_and_check(gpu, {7, 5, 1, {3, {}, 16, 5}, {41, {}, 20, 9}}, to, from));
    EXPECT_TRUE(copy_and_check(gpu, {8, 3, 4, {0, {}, 8, 5}, {6, {}, 24, 3}}, to, from));
    EXPECT_TRUE(
        copy_and_check(gpu, {2000, 600, 1, {1, {}, 2004, 600}, {0, {}, 2048, 600}}, to, from));
    // Only the host's rows may lie at distances that are no whole words.
    EXPECT_EQ(copy_and_check(gpu, {5, 4, 2, {0, {}, 7, 4}, {0, {}, 8, 4}}, to, from), to != device);
    EXPECT_EQ(copy_and_check(gpu, {5, 4, 2, {0, {}, 8, 4}, {0, {}, 7, 4}}, to, from),
              from != device);
  }
  // Rows that lie side by side on the device need no engine for rectangles.
  EXPECT_TRUE(copy_and_check(gpu, {5, 4, 2, {1, {}, 5, 4}, {0, {}, 7, 6}}, device, pageable));
  EXPECT_TRUE(copy_and_check(gpu, {5, 4, 2, {0, {}, 7, 6}, {1, {}, 5, 4}}, pageable, device));
  // A packet has too few bits for this pitch, counted in bytes.
  EXPECT_FALSE(copy_and_check(gpu, {1, 2, 2, {0, {}, 65540, 2}, {0, {}, 4, 2}}, device, device));
}

TEST(HsaCopies, RectanglesAreLeftToTheCallerWithoutSdma) {
  harness::in_new_process(
      {.environment =
           {"GANGWAY_SIM_FAULT=hsa_amd_memory_async_copy_rect:HSA_STATUS_ERROR_OUT_OF_RESOURCES"}},
      [] {
        Gpus gpus;
        EXPECT_FALSE(copy_and_check(gpus[0], {8, 5, 1, {0, {}, 16, 5}, {0, {}, 20, 9}},
                                    Place::pageable, Place::device));
      });
}

} // namespace
} // namespace gangway::testing
