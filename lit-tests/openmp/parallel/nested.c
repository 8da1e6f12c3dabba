// A parallel loop inside another does all its work and knows its depth.
// Clang 19 misses the recursion in its device runtime, and asks AMD GPUs for too small a stack.
// XFAIL: clang19 && hsa
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int depth[6][9] = {0};
#pragma omp target parallel for map(tofrom : depth)
  for (int i = 0; i < 6; i++) {
#pragma omp parallel for
    for (int j = 0; j < 9; j++) {
      require_device();
      depth[i][j] += omp_get_level();
    }
  }
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 9; j++)
      EXPECT_EQUAL(depth[i][j], 2);
}
