// A wavefront with `ordered depend` counts the paths through a grid.
// LLVM's device runtime lacks a function for this, so the link fails.
// XFAIL: clang && !host
// FAILS-WITH: (?i)undefined.*__kmpc_doacross_
// On a GPU, NVIDIA's compiler drops the loop in which GCC's code waits. Gangway mends that loop.
// STOCK-UNSUPPORTED: gcc && cuda
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { side = 9 };

int main(void) {
  int paths[side][side] = {0};
  for (int i = 0; i < side; i++)
    paths[i][0] = paths[0][i] = 1;
  // With constant bounds GCC keeps the trip counts in a table that it fails to offload.
  int end = side;
#pragma omp target map(to : end) map(tofrom : paths)
#pragma omp parallel for ordered(2) schedule(static, 1) num_threads(4)
  for (int i = 1; i < end; i++)
    for (int j = 1; j < end; j++) {
      require_device();
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
      paths[i][j] = paths[i - 1][j] + paths[i][j - 1];
#pragma omp ordered depend(source)
    }
  EXPECT_EQUAL(paths[8][8], 12870); // 16 choose 8
}
