// No copy waits for a kernel inside one of the GPU's rings, where it would hold up every other. Here
// the kernel, whose result is read back behind it, ends only once another thread has made copies.
// COMPILERS: gcc, clang
// RUN: %compile
// RUN: timeout 60 %run -- %t

#include "check.h"

#include <unistd.h>

int main(void) {
  int stage[1] = {0};
  int *shared = stage;
  int result = 0;
#pragma omp target data map(to : stage)
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp target map(alloc : shared[0 : 1]) map(from : result)
    {
      require_device();
      __atomic_store_n(shared, 1, __ATOMIC_RELAXED);
      while ((result = __atomic_load_n(shared, __ATOMIC_RELAXED)) == 1) {
      }
    }
  } else {
    // A kernel that starts beside a copy has nothing read back.
    usleep(300000);
    while (stage[0] != 1) {
#pragma omp target update from(stage)
    }
    stage[0] = 42;
#pragma omp target update to(stage)
  }
  EXPECT_EQUAL(result, 42);
}
