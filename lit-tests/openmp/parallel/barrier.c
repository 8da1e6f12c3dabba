// Threads pass values round a ring, which is right only if barriers hold them.
// LLVM 16's device runtime gives one thread to a region that asks for less than a warp.
// XFAIL: clang16 && !host
// FAILS-WITH: threads > 1 is false
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { most = 8, rounds = 21 };

int main(void) {
  int ring[most], threads = 0;
#pragma omp target parallel num_threads(most) map(from : ring, threads)
  {
    require_device();
    int me = omp_get_thread_num(), size = omp_get_num_threads();
    ring[me] = me * 100;
    if (me == 0)
      threads = size;
    for (int round = 0; round < rounds; round++) {
#pragma omp barrier
      int neighbour = ring[(me + 1) % size];
#pragma omp barrier
      ring[me] = neighbour + 1;
    }
  }
  EXPECT(threads > 1);
  for (int i = 0; i < threads; i++)
    EXPECT_EQUAL(ring[i], (i + rounds) % threads * 100 + rounds);
}
