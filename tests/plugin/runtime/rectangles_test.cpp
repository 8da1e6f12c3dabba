#include "plugin/runtime/rectangles.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace gangway {
namespace {

using Sizes = std::vector<std::size_t>;
/// For each byte, in the order of the copy: where it goes, and where it comes from.
using Moves = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

Moves moves_of(const RectCopy &rect) {
  Moves moves;
  for (std::size_t row = 0; row < row_count(rect); ++row)
    for (std::size_t byte = 0; byte < rect.row_bytes; ++byte)
      moves.emplace_back(row_start(rect, rect.to, row) + byte,
                         row_start(rect, rect.from, row) + byte);
  return moves;
}

Moves moves_by_definition(const Subarray &to, const Subarray &from, std::size_t element,
                          const Sizes &volume) {
  Moves moves{{0, 0}};
  for (std::size_t dimension = 0; dimension <= volume.size(); ++dimension) {
    const bool is_element = dimension == volume.size();
    const auto step = [&](const Subarray &end, std::uint64_t outer, std::size_t index) {
      return is_element ? end.base + outer * element + index
                        : outer * end.extents[dimension] + end.offsets[dimension] + index;
    };
    Moves finer;
    for (const auto &[target, source] : moves)
      for (std::size_t index = 0; index < (is_element ? element : volume[dimension]); ++index)
        finer.emplace_back(step(to, target, index), step(from, source, index));
    moves = std::move(finer);
  }
  return moves;
}

TEST(Rectangles, MoveTheBytesThatTheRoutineNames) {
  std::mt19937 random(1);
  const auto sizes = [&](std::size_t count, std::size_t least, std::size_t most) {
    Sizes drawn(count);
    for (std::size_t &each : drawn)
      each = least + random() % (most - least + 1);
    return drawn;
  };
  for (int round = 0; round < 5000; ++round) {
    const std::size_t count = 1 + random() % 5;
    const std::size_t element = 1 + random() % 3;
    const Sizes volume = sizes(count, round % 10 == 0 ? 0 : 1, 3);
    const Sizes numbers[] = {sizes(count, 0, 1), sizes(count, 2, 4), sizes(count, 0, 1),
                             sizes(count, round % 7 == 0 ? 0 : 2, 4)};
    const Subarray to{1000, true, numbers[0].data(), numbers[1].data()};
    const Subarray from{1000 + random() % 40, true, numbers[2].data(), numbers[3].data()};
    const Rectangles parts = Rectangles::of(to, from, element, volume).value_or(Rectangles{});
    Moves moves;
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const RectCopy rect = parts[index];
      ASSERT_GE(std::min(rect.to.pitch, rect.from.pitch), rect.row_bytes);
      ASSERT_GE(std::min(rect.to.rows_per_plane, rect.from.rows_per_plane), rect.rows);
      std::set<std::uint64_t> written;
      const Moves own = moves_of(rect);
      for (const auto &move : own)
        written.insert(moves.emplace_back(move).first);
      for (const auto &move : own)
        ASSERT_TRUE(may_overlap(rect) || !written.contains(move.second));
    }
    ASSERT_EQ(moves, moves_by_definition(to, from, element, volume));
  }
}

TEST(Rectangles, AreAsFewAsCanBe) {
  const Sizes corner{0, 0, 0, 0};
  const Sizes whole{5, 6, 7, 8};
  const Subarray array{0, true, corner.data(), whole.data()};
  const auto shape = [&](const Sizes &volume) {
    const Rectangles parts = Rectangles::of(array, array, 4, volume).value_or(Rectangles{});
    return Sizes{parts.size(), parts[0].planes, parts[0].rows, parts[0].row_bytes};
  };
  EXPECT_EQ(shape({2, 6, 7, 8}), (Sizes{1, 1, 1, 2688}));
  EXPECT_EQ(shape({5, 6, 7, 1}), (Sizes{1, 1, 210, 4}));
  EXPECT_EQ(shape({2, 1, 3, 4}), (Sizes{1, 2, 3, 16}));
  EXPECT_EQ(shape({2, 2, 3, 4}), (Sizes{2, 2, 3, 16}));
  EXPECT_FALSE(Rectangles::of(array, array, SIZE_MAX / 2, whole));
}

TEST(Rectangles, TwoColumnsOfOneArrayDoNotOverlap) {
  EXPECT_FALSE(may_overlap({8, 10, 1, {1000, true, 80, 10}, {1064, true, 80, 10}}));
  EXPECT_TRUE(may_overlap({8, 10, 1, {1000, true, 80, 10}, {1080, true, 80, 10}}));
}

} // namespace
} // namespace gangway
