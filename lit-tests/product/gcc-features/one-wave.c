// A region gets no more blocks than the GPU holds at once, and a warm one does not ask again.
// With 48 KiB of shared memory each, the software device's two multiprocessors hold one block
// each, though they have registers for more.
// REQUIRES: gcc14-or-later
// RUN: %compile
// RUN: GOMP_NVPTX_LOWLAT_POOL=49152 GANGWAY_SIM_CALL_COUNTS=counts %run -- %t
// RUN: grep -x 'cuOccupancyMaxActiveBlocksPerMultiprocessor 1' counts

#include "check.h"

int main(void) {
  for (int round = 0; round < 3; round++) {
    int teams = 0;
#pragma omp target teams thread_limit(2) reduction(+ : teams)
    teams += 1;
    EXPECT_EQUAL(teams, 2);
  }
}
