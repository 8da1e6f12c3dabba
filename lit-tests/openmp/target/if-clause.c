// `if(0)` keeps one region on the host without disturbing those around it.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  for (int turn = 0; turn < 4; turn++) {
    int offload = turn % 2, on_host = -1;
#pragma omp target if (offload) map(from : on_host)
    on_host = omp_is_initial_device();
    EXPECT_EQUAL(on_host, !offload);
  }
}
