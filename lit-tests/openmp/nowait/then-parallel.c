// Parallel regions follow a `nowait` region that is outside any, and their other threads fall asleep
// in the last barrier. libgomp hangs here if its plugin defers regions, as GCC's for AMD does.
// STOCK-UNSUPPORTED: gcc && hsa
// RUN: %compile
// RUN: env OMP_WAIT_POLICY=passive %run -- %t

#include "check.h"

#include <unistd.h>

int main(void) {
  int count = 0;
#pragma omp target map(tofrom : count) nowait
  {
    require_device();
    count++;
  }
#pragma omp taskwait
  for (int round = 0; round < 20; round++) {
#pragma omp parallel num_threads(4) reduction(+ : count)
    {
      if (omp_get_thread_num() == 0)
        usleep(2000);
      count++;
    }
  }
  EXPECT_EQUAL(count, 1 + 20 * 4);
}
