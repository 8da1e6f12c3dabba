// Batches of small copies and large copies keep every byte, from several threads and under a random
// schedule.
#include "tests/cuda_harness/new_process.hpp"
#include "tests/plugin/device/rig.hpp"

#include <cstring>
#include <future>
#include <random>

namespace gangway::testing {
namespace {

constexpr std::size_t kibibyte = 1 << 10;
constexpr std::size_t mebibyte = 1 << 20;

GANGWAY_ON_EACH_BACKEND(Batches);
GANGWAY_ON_EACH_BACKEND(LargeCopy);

/// Runs `work` on threads of its own, under both stock runtimes' orders and two schedules.
void in_each_setting(Vendor vendor, unsigned threads, void (*work)(Rig &, unsigned thread)) {
  for (const auto &[stock, schedule] : {std::pair{StockRuntime::libgomp, "random:1"},
                                        {StockRuntime::libomptarget, "random:2"},
                                        {StockRuntime::libomptarget, ""}})
    harness::in_new_process(
        {.environment = {std::string("GANGWAY_SIM_SCHEDULE=") + schedule}}, [&] {
          Rig rig(vendor, {}, stock);
          std::vector<std::future<void>> running;
          running.reserve(threads);
          for (unsigned thread = 0; thread < threads; ++thread)
            running.push_back(std::async(std::launch::async, work, std::ref(rig), thread));
          for (std::future<void> &each : running)
            each.get();
        });
}

/// A block on the device, and what it should hold.
struct Block {
  DevicePointer start;
  Bytes model;
};

struct Piece {
  Block *block;
  std::size_t offset;
  std::size_t bytes;
};

/// Pieces that touch, overlap, nearly touch or lie anywhere, of sizes around each threshold.
std::vector<Piece> random_pieces(std::mt19937 &random, std::span<Block> blocks) {
  constexpr std::size_t sizes[] = {
      0, 1, 8, 1000, 32 * kibibyte + 1, 64 * kibibyte - 1, 64 * kibibyte, 64 * kibibyte + 1};
  constexpr std::ptrdiff_t gaps[] = {0, 0, 0, -5, 1, 16 * kibibyte, 16 * kibibyte + 1};
  // Some lists have no piece that would end a batch early, and so overfill one.
  const std::size_t kinds = std::size(sizes) - random() % 2;
  std::vector<Piece> pieces(random() % 80);
  Piece last{blocks.data(), 0, 0};
  for (Piece &piece : pieces) {
    piece = {last.block, last.offset + last.bytes + gaps[random() % std::size(gaps)],
             sizes[kinds == std::size(sizes) ? random() % kinds : 1 + random() % (kinds - 1)]};
    if (piece.offset >= piece.block->model.size() || random() % 8 == 0) {
      piece.block = &blocks[random() % blocks.size()];
      piece.offset = random() % 2 == 0 ? 0 : random() % piece.block->model.size();
    }
    piece.bytes = std::min(piece.bytes, piece.block->model.size() - piece.offset);
    last = piece;
  }
  return pieces;
}

void play_batches(Rig &rig, unsigned thread) {
  std::mt19937 random(thread);
  std::vector<Block> blocks;
  for (const std::size_t size :
       {2 * mebibyte, 256 * kibibyte, std::size_t{256}, std::size_t{256}}) {
    Bytes model = pattern(size, random());
    blocks.push_back({rig.allocate(model).start, std::move(model)});
  }
  for (int round = 0; round < 12; ++round) {
    std::vector<Bytes> sources;
    std::vector<Upload> uploads;
    for (const auto &[block, offset, bytes] : random_pieces(random, blocks)) {
      const Bytes &source = sources.emplace_back(pattern(bytes, random()));
      std::ranges::copy(source, block->model.data() + offset);
      uploads.push_back({block->start + offset, source.data(), bytes});
    }
    // Before a region's kernel they stay in flight.
    Region region;
    must(rig.device().transfers.upload(uploads, round % 2 == 0 ? &region : nullptr));
    for (Bytes &source : sources)
      std::ranges::fill(source, 0);

    std::vector<Bytes> expected;
    std::vector<Bytes> targets;
    std::vector<Download> downloads;
    for (const auto &[block, offset, bytes] : random_pieces(random, blocks)) {
      expected.emplace_back(block->model.data() + offset, block->model.data() + offset + bytes);
      downloads.push_back({targets.emplace_back(bytes).data(), block->start + offset, bytes});
    }
    must(rig.device().transfers.download(downloads));
    ASSERT_TRUE(targets == expected) << "round " << round;
  }
  for (const Block &block : blocks)
    EXPECT_TRUE(rig.download({block.start, block.model.size()}) == block.model);
}

TEST_P(Batches, KeepEveryByte) { in_each_setting(GetParam(), 3, play_batches); }

TEST_P(Batches, RefuseAPieceThatLeavesItsBlock) {
  harness::in_new_process([] {
    for (const bool is_upload : {true, false}) {
      Rig rig(GetParam(), {});
      Bytes host(200);
      const DevicePointer start = rig.allocate(Bytes(100)).start;
      const std::array uploads{Upload{start, host.data(), 50}, Upload{start + 50, host.data(), 51}};
      const std::array downloads{Download{host.data(), start, 50},
                                 Download{&host[50], start + 50, 51}};
      const Result<> result = is_upload ? rig.device().transfers.upload(uploads)
                                        : rig.device().transfers.download(downloads);
      ASSERT_FALSE(result);
      EXPECT_TRUE(result.error().what.starts_with("invalid size: 51 bytes at offset 50"));
    }
  });
}

/// Enough copies to set the slots up, and to take each route in both directions.
void play_large_copies(Rig &rig, unsigned thread) {
  constexpr std::size_t least = LargeCopies::smallest;
  const Bytes source = pattern(2 * least + 100, thread);
  const DevicePointer start = must(rig.device().allocator.allocate(source.size()));
  for (std::size_t round = 0; round < 12; ++round) {
    const std::size_t bytes = std::array{2 * least + 1, least, least + 1, least - 1}[round % 4];
    must(rig.device().transfers.upload(start + thread, &source[round], bytes));
    Bytes back(bytes + 2);
    must(rig.device().transfers.download(&back[1], start + thread, bytes));
    ASSERT_EQ(std::memcmp(&back[1], &source[round], bytes), 0) << "round " << round;
    ASSERT_EQ(back.front() | back.back(), 0);
  }
}

TEST_P(LargeCopy, KeepsEveryByteWhileThreadsCompeteForTheSlots) {
  in_each_setting(GetParam(), 2, play_large_copies);
}

} // namespace
} // namespace gangway::testing
