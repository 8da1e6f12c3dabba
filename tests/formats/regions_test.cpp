#include "formats/regions.hpp"

#include <gtest/gtest.h>

namespace gangway::formats {
namespace {

TEST(Regions, KernelsGetReadableNames) {
  const std::pair<const char *, const char *> cases[] = {
      {"sweep$_omp_fn$0", "sweep (region 0)"},
      {"_Z4stepi._omp_fn.12", "step(int) (region 12)"},
      {"__solver_MOD_relax$_omp_fn$3", "solver::relax (region 3)"},
      {"MAIN__._omp_fn.0", "the main program (region 0)"},
      {"__omp_offloading_fe00_a7c1_add_l2_l26", "add_l2 (line 26)"},
      {"__omp_offloading_fe00_a7c1__Z4stepi_l7", "step(int) (line 7)"},
      {"__omp_offloading_fe00_a7c1__QMsolverPrelax_l9", "solver::relax (line 9)"},
      {"__omp_offloading_fe00_a7c1__QFPinner_l9", "inner (line 9)"},
      {"__omp_offloading_", "__omp_offloading_"},
      {"__omp_offloading_l1", "__omp_offloading_l1"},
      {"_init_array", "_init_array"},
      {"", ""}};
  for (const auto &[kernel, words] : cases)
    EXPECT_EQ(readable_name(kernel), words);
}

} // namespace
} // namespace gangway::formats
