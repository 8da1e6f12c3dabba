// A `nowait` copy does not wait for a running kernel: this one ends only once the copy has arrived.
// COMPILERS: clang
// RUN: %compile
// RUN: timeout 100 %run -- %t

#include "check.h"

int main(void) {
  int stage[1] = {0};
  int *shared = stage;
  int result = 0;
#pragma omp target data map(to : stage)
#pragma omp parallel num_threads(1)
  {
#pragma omp target map(alloc : shared[0 : 1]) map(from : result) nowait
    {
      require_device();
      __atomic_store_n(shared, 1, __ATOMIC_RELAXED);
      while ((result = __atomic_load_n(shared, __ATOMIC_RELAXED)) == 1) {
      }
    }
    while (stage[0] != 1) {
#pragma omp target update from(stage)
    }
    stage[0] = 42;
#pragma omp target update to(stage) nowait
#pragma omp taskwait
  }
  EXPECT_EQUAL(result, 42);
}
