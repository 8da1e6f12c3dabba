// The thread that waits for a `nowait` region sleeps on an event. A stream's wait would spin on a
// core that the program wants for its own work.
// COMPILERS: clang
// RUN: %compile
// RUN: env GANGWAY_SIM_CALL_COUNTS=%t.counts %run -- %t
// RUN: FileCheck %s --match-full-lines < %t.counts
// CHECK: cuEventSynchronize 24

#include "check.h"

enum { regions = 24 };
static int results[regions];

int main(void) {
  for (int i = 0; i < regions; i++) {
#pragma omp target map(from : results[i : 1]) nowait
    {
      require_device();
      results[i] = i + 1;
    }
  }
#pragma omp taskwait
  for (int i = 0; i < regions; i++)
    EXPECT_EQUAL(results[i], i + 1);
}
