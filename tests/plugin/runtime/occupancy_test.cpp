#include "plugin/runtime/occupancy.hpp"

#include <gtest/gtest.h>

namespace gangway {
namespace {

int groups_on(const char *gpu, const WorkGroup &group) {
  return resident_work_groups(image::AmdTarget::parse(gpu), group);
}

TEST(Occupancy, VectorRegistersLimitWorkGroups) {
  for (const auto &[registers, groups] :
       {std::pair(8, 8), {64, 8}, {65, 7}, {73, 6}, {128, 4}, {129, 3}, {512, 1}})
    EXPECT_EQ(groups_on("gfx90a", {.waves = 4, .vector_registers = registers}), groups);
  EXPECT_EQ(groups_on("gfx906", {.waves = 4, .vector_registers = 24}), 10);
  EXPECT_EQ(groups_on("gfx906", {.waves = 4, .vector_registers = 64}), 4);
  EXPECT_EQ(groups_on("gfx1100", {.waves = 8, .wave_size = 32, .vector_registers = 96}), 4);
  EXPECT_EQ(groups_on("gfx1100", {.waves = 8, .wave_size = 32, .vector_registers = 97}), 3);
  EXPECT_EQ(groups_on("gfx90a", {.waves = 16, .vector_registers = 64}), 2);
  EXPECT_EQ(groups_on("gfx90a", {.waves = 16, .vector_registers = 65}), 1);
}

TEST(Occupancy, SoDoScalarRegistersBarriersAndLds) {
  EXPECT_EQ(groups_on("gfx90a", {.waves = 4, .scalar_registers = 100}), 8);
  EXPECT_EQ(groups_on("gfx90a", {.waves = 4, .scalar_registers = 106}), 7);
  EXPECT_EQ(groups_on("gfx1100", {.waves = 4, .scalar_registers = 106}), 8);
  EXPECT_EQ(groups_on("gfx906", {.waves = 2}), 16);
  EXPECT_EQ(groups_on("gfx906", {.waves = 1}), 40);
  EXPECT_EQ(groups_on("gfx90a", {.waves = 4, .lds_bytes = 16384}), 4);
  EXPECT_EQ(groups_on("gfx90a", {.waves = 4, .lds_bytes = 16385}), 3);
  EXPECT_EQ(groups_on("gfx950", {.waves = 4, .lds_bytes = 40960}), 4);
}

/// An H100 has 132 multiprocessors. Each holds 16 blocks of 128 threads at 28 registers, 10 at 47,
/// and 4 at 128.
TEST(WholeWaves, OnAnH100) {
  EXPECT_EQ(teams_in_whole_waves({3200, 2112}), 4224);
  EXPECT_EQ(teams_in_whole_waves({3200, 1320}), 3960);
  EXPECT_EQ(teams_in_whole_waves({3200, 2112, 1024}), 2112);
  EXPECT_EQ(teams_in_whole_waves({3200, 528, 1024}), 528);
  EXPECT_EQ(teams_in_whole_waves({3200, 264, 1024}), 792);
  EXPECT_EQ(teams_in_whole_waves({3200, 0, 1024}), 3200);
}

/// One die of an MI250X has 110 compute units, and an MI300X 304.
TEST(WholeWaves, OnAmdCards) {
  EXPECT_EQ(teams_in_whole_waves({440, 880}), 880);
  EXPECT_EQ(teams_in_whole_waves({440, 330}), 660);
  EXPECT_EQ(teams_in_whole_waves({440, 880, 1024}), 880);
  EXPECT_EQ(teams_in_whole_waves({440, 330, 1024}), 330);
  EXPECT_EQ(teams_in_whole_waves({1216, 2432, 1024}), 1216);
  EXPECT_EQ(teams_in_whole_waves({440, 880, 0, true}), 440);
  EXPECT_EQ(teams_in_whole_waves({440, 330, 0, true}), 330);
}

TEST(WholeWaves, NeverFillTheGpuLessThanStockNorMakeMoreTeamsWait) {
  for (const std::int64_t stock : {4, 440, 1216, 3200})
    for (std::int64_t wave = 1; wave < 5000; ++wave)
      for (const std::int64_t records : {0, 1024})
        for (const bool must_not_grow : {false, true}) {
          const std::int64_t teams = teams_in_whole_waves({stock, wave, records, must_not_grow});
          ASSERT_GE(teams, std::min(stock, wave));
          ASSERT_TRUE(teams % wave == 0 || (teams == stock && stock < wave));
          ASSERT_TRUE(records == 0 || teams <= std::max(stock, records));
          ASSERT_TRUE(!must_not_grow || teams <= stock);
        }
}

} // namespace
} // namespace gangway
