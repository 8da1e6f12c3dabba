// A program may end with cudaDeviceReset, and release its data afterwards. A region that follows
// the reset is fatal, even if the context has been started again.
// COMPILERS: gcc, clang
// RUN: %compile
// RUN: %run -- %t
// RUN: ! %run -- %t region 2> errors
// RUN: FileCheck %s < errors
// RUN: ! %run -- %t restart region 2> errors
// RUN: FileCheck %s < errors
// CHECK: gangway: error:
// CHECK: CUDA_ERROR_CONTEXT_IS_DESTROYED

#include "Inputs/library.h"

static void run_region(void) {
  int value = 1;
#pragma omp target map(tofrom : value)
  {
    require_device();
    value++;
  }
  EXPECT_EQUAL(value, 2);
}

int main(int count, char **arguments) {
  (void)arguments;
  for (int round = 0; round < 4; round++)
    run_region();
  void *block = omp_target_alloc(1 << 20, 0);
  CUDA(cuDevicePrimaryCtxReset_v2, (int), 0);
  if (count > 2)
    use_gpu(0);
  if (count > 1)
    run_region();
  omp_target_free(block, 0);
}
