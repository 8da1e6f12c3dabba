// As under LLVM's runtime, a kernel may read a block of another GPU.
// COMPILERS: clang
// RUN: %compile
// RUN: %run --devices 2 -- %t

#include "check.h"

int main(void) {
  int value = 42;
  int *block = omp_target_alloc(sizeof value, 0);
  omp_target_memcpy(block, &value, sizeof value, 0, 0, 0, omp_get_initial_device());
  int seen = 0;
#pragma omp target device(1) is_device_ptr(block) map(from : seen)
  {
    require_device();
    seen = *block;
  }
  EXPECT_EQUAL(seen, 42);
}
