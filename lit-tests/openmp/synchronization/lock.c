// A lock excludes other threads, and can't be taken while it is held.
// In LLVM's device runtime, `omp_set_lock` traps on AMD, and on NVIDIA returns when its
// compare-and-swap has failed.
// XFAIL: clang && !host
// FAILS-WITH: kernel .*: trap 2|total is \d+, not 3240|Undefined .*__kmpc_masked
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int total = 0, taken_while_held = 0, taken_while_free = 0;
#pragma omp target map(tofrom : total, taken_while_held, taken_while_free)
  {
    require_device();
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel
    {
#pragma omp for
      for (int i = 1; i <= 80; i++) {
        omp_set_lock(&lock);
        total += i;
        omp_unset_lock(&lock);
      }
#pragma omp masked
      taken_while_free = omp_test_lock(&lock);
#pragma omp barrier
      if (omp_get_thread_num() == 1)
        taken_while_held = omp_test_lock(&lock);
#pragma omp barrier
#pragma omp masked
      omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
  }
  EXPECT_EQUAL(total, 3240);
  EXPECT(taken_while_free && !taken_while_held);
}
