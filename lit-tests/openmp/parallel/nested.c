// A parallel loop inside another does all its work and knows its depth.
// Clang misses the recursion in its device runtime, and asks AMD GPUs for too small a stack.
// XFAIL: clang18-or-later && hsa
// FAILS-WITH: beyond the lane's .* scratch memory|check: a device stack overflow
// LLVM 16's device runtime keeps a nested region's state in a table that it does not clear on
// NVIDIA, and can't allocate on AMD.
// XFAIL: clang16 && !host
// FAILS-WITH: read of 8 bytes .* through a .*pointer|a pointer that was never mapped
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
