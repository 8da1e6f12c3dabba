#include "simulator/engine/vector_unit.hpp"
#include "tests/cuda_harness/new_process.hpp"

#include <gtest/gtest.h>

namespace gangway::simulator {
namespace {

TEST(VectorUnit, IsUsedWhereTheProcessorHasIt) {
  const bool present = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                       __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  harness::in_new_process({{"GLIBC_TUNABLES="}}, [&] { EXPECT_EQ(host_has_avx2, present); });
}

/// The programs called `*_without_avx2_tests` rely on this.
TEST(VectorUnit, IsLeftAloneWhereGlibcHidesIt) {
  harness::in_new_process({{"GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2"}},
                          [] { EXPECT_FALSE(host_has_avx2); });
}

} // namespace
} // namespace gangway::simulator
