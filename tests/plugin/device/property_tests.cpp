// Random work from several threads gives the same bytes on the fast path as on the plain path, and
// as a model on the host. RC_PARAMS changes the seed and the number of cases.
#include "tests/cuda_harness/new_process.hpp"
#include "tests/plugin/device/rig.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstring>
#include <future>
#include <random>
#include <utility>

namespace gangway::testing {
namespace {

/// A move is one number, from which all its choices are drawn.
using Script = std::vector<std::uint64_t>;

/// One thread's part. Its memory is its own, so what it reads does not depend on the schedule; the
/// pool, the staging memory, the read-ahead buffer and the scratch memory are shared by all.
class Player {
public:
  explicit Player(Rig &rig) : rig_(rig), device_(rig.device()) {}

  /// All that it read from the device. Throws if that is not what the model holds.
  std::vector<Bytes> play(const Script &script) {
    for (Buffer &buffer : buffers_)
      buffer = create();
    for (const std::uint64_t move : script) {
      random_.seed(move);
      make_move();
    }
    for (const Buffer &buffer : buffers_) {
      read(buffer);
      must(device_.allocator.release(buffer.range.start));
    }
    return std::move(seen_);
  }

private:
  struct Buffer {
    DeviceRange range;
    Bytes model;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  /// Few sizes, so that blocks are used again; and on both sides of each threshold.
  std::size_t any_size() {
    constexpr std::size_t sizes[] = {8,
                                     250,
                                     256,
                                     3000,
                                     TransferEngine::largest_read_ahead,
                                     TransferEngine::largest_read_ahead + 1,
                                     Staging::largest_upload,
                                     Staging::largest_upload + 1};
    return sizes[below(below(2) == 0 ? 4 : std::size(sizes))];
  }

  Buffer create() {
    Bytes bytes = pattern(any_size(), random_());
    return {rig_.allocate(bytes, region_), std::move(bytes)};
  }

  /// An offset and a length within a size.
  std::pair<std::size_t, std::size_t> any_part(std::size_t size) {
    const std::size_t offset = below(2) == 0 ? 0 : below(size);
    return {offset, below(2) == 0 ? size - offset : 1 + below(size - offset)};
  }

  void read(const Buffer &buffer, bool as_foreigner = false) {
    const auto [offset, size] = any_part(buffer.range.size);
    const DeviceRange part{buffer.range.start + offset, size};
    seen_.push_back(as_foreigner ? rig_.outsider().peek(part) : rig_.download(part, region_));
    if (std::memcmp(seen_.back().data(), &buffer.model[offset], size) != 0)
      throw std::runtime_error(as_foreigner ? "a foreign library read wrong bytes"
                                            : "a download gave wrong bytes");
  }

  void mix(Buffer &buffer, const Buffer &other) {
    const auto key = static_cast<std::uint8_t>(random_());
    must(rig_.mix(buffer.range, other.range, key, region_, std::size_t{256} << below(6)));
    mix_on_host(buffer.model, other.model, key);
  }

  void write(Buffer &buffer, const Buffer &other) {
    auto [offset, size] = any_part(buffer.range.size);
    const DevicePointer to = buffer.range.start + offset;
    Bytes bytes = pattern(size, random_());
    switch (below(4)) {
    case 0: mix(buffer, other); return;
    case 1: must(device_.transfers.upload(to, bytes.data(), size)); break;
    case 2:
      std::memset(bytes.data(), bytes[0], size);
      must(device_.transfers.fill(to, bytes[0], size));
      break;
    default:
      size = std::min(size, other.range.size);
      bytes = other.model;
      must(device_.transfers.copy(to, other.range.start, size));
    }
    std::memcpy(&buffer.model[offset], bytes.data(), size);
  }

  /// A region as libgomp makes it, with what other threads may do to its data in the meantime.
  void run_region(Buffer &resident) {
    const auto on_another_thread = [this](auto action) {
      Region *const own = std::exchange(region_, nullptr);
      std::async(std::launch::async, action).get();
      region_ = own;
    };
    Region region;
    region_ = &region;
    Buffer block = create();
    if (below(3) == 0) {
      // As for `map(always, to: ...)`.
      resident.model = pattern(resident.range.size, random_());
      must(device_.transfers.upload(resident.range.start, resident.model.data(),
                                    resident.range.size, region_));
    }
    if (below(6) == 0)
      on_another_thread([&] { read(block); });
    if (below(3) == 0)
      mix(resident, block);
    else
      mix(block, resident);
    if (below(4) == 0)
      on_another_thread([&] { write(block, resident); });
    for (std::size_t reads = below(3); reads > 0; --reads)
      read(block);
    read(resident, below(2) == 0);
    must(device_.allocator.release(block.range.start, region_));
    region_ = nullptr;
  }

  void make_move() {
    const std::size_t index = below(buffers_.size());
    Buffer &buffer = buffers_[index];
    switch (below(10)) {
    case 0:
      must(device_.allocator.release(buffer.range.start));
      buffer = create();
      break;
    case 1:
      buffer.model = pattern(buffer.range.size, random_());
      rig_.outsider().poke(buffer.range.start, buffer.model);
      break;
    case 2: must(device_.allocator.trim()); break;
    case 3:
    case 4: write(buffer, buffers_[(index + 1) % buffers_.size()]); break;
    default: run_region(buffer);
    }
    if (below(2) == 0)
      read(buffer, below(2) == 0);
  }

  Rig &rig_;
  Device &device_;
  /// The region that the player is in, if any.
  Region *region_ = nullptr;
  std::mt19937_64 random_{1};
  std::array<Buffer, 3> buffers_;
  std::vector<Bytes> seen_;
};

std::vector<std::vector<Bytes>> play_together(const std::vector<Script> &scripts,
                                              const DeviceOptions &options, StockRuntime stock) {
  Rig rig(OnEachBackend::GetParam(), options, stock);
  std::vector<std::future<std::vector<Bytes>>> players;
  players.reserve(scripts.size());
  for (const Script &script : scripts)
    players.push_back(std::async(std::launch::async, [&] { return Player(rig).play(script); }));
  std::vector<std::vector<Bytes>> seen;
  seen.reserve(players.size());
  for (auto &player : players)
    seen.push_back(player.get());
  return seen;
}

void check_under(const std::string &schedule) {
  setenv("RC_PARAMS", "seed=1 max_success=40 max_size=80 noshrink=1", 0);
  harness::in_new_process({.environment = {"GANGWAY_SIM_SCHEDULE=" + schedule}}, [] {
    EXPECT_TRUE(rc::check([] {
      const auto move = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
      const auto scripts = *rc::gen::container<std::vector<Script>>(
          *rc::gen::inRange<std::size_t>(1, 6), rc::gen::container<Script>(move));
      const DeviceOptions fast{.pool_limit =
                                   *rc::gen::element<std::uint64_t>(0, 4096, 100'000, 1 << 30)};
      const auto stock = *rc::gen::element(StockRuntime::libgomp, StockRuntime::libomptarget);
      const bool same_bytes =
          play_together(scripts, fast, stock) == play_together(scripts, {.plain = true}, stock);
      RC_ASSERT(same_bytes);
    }));
  });
}

GANGWAY_ON_EACH_BACKEND(FastPath);

TEST_P(FastPath, GivesThePlainPathsBytesWhenWorkStartsLate) { check_under("late"); }

TEST_P(FastPath, GivesThePlainPathsBytesUnderARandomSchedule) { check_under("random:7"); }

} // namespace
} // namespace gangway::testing
