// A kernel may have more than 48 KiB of dynamic shared memory, which the driver must be asked for.
// COMPILERS: clang
// VENDORS: cuda
// RUN: %compile
// RUN: LIBOMPTARGET_SHARED_MEMORY_SIZE=50000 %run -- %t
// RUN: ! LIBOMPTARGET_SHARED_MEMORY_SIZE=200000 %run -- %t 2> errors
// RUN: grep 'no room for .* of shared memory' errors

#include "check.h"

#pragma omp declare target
void *llvm_omp_target_dynamic_shared_alloc(void);
#pragma omp end declare target

int main(void) {
  int seen = 0;
#pragma omp target map(from : seen)
  {
    require_device();
    volatile unsigned char *shared = llvm_omp_target_dynamic_shared_alloc();
    shared[49999] = 42;
    seen = shared[49999];
  }
  EXPECT_EQUAL(seen, 42);
}
