// Values of its variables that GCC's plugin for NVIDIA accepts.
// RUN: %compile
// RUN: GOMP_NVPTX_JIT=' -O0  -O1' %run -- %t
// RUN: GOMP_NVPTX_JIT='-O0 -O7' not %run -- %t 2>&1 | grep 'expected -O0 to -O4'
// RUN: GOMP_NVPTX_LOWLAT_POOL=49152 %run --arch sm_60 -- %t
// RUN: GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE=0 GANGWAY_SIM_CALL_COUNTS=counts %run -- %t
// RUN: not grep cuCtxSetLimit counts

#include "check.h"

int main(void) {
  int sum = 0;
#pragma omp target parallel for reduction(+ : sum)
  for (int term = 0; term < 100; term++) {
    require_device();
    sum += term;
  }
  EXPECT_EQUAL(sum, 4950);
}
