// The driver takes memory for a kernel's local variables at its launch, and the pool gives way.
// GCC's OpenMP code keeps its frames in stacks of its own, so OpenACC stands for it.
// COMPILERS: gcc, clang
// RUN: export GANGWAY_POOL_LIMIT=128M
// RUN: %compile %if gcc %{ -fno-openmp -fopenacc -DQUEUE=acc_async_sync %} && %run --memory 256M -- %t
// RUN: %if gcc %{ %compile -fno-openmp -fopenacc -DQUEUE=1 && %run --memory 256M -- %t %} %else %{ true %}

#include "check.h"

#ifdef QUEUE
#include <openacc.h>
#define ALLOCATE(bytes) acc_malloc(bytes)
#define RELEASE(block) acc_free(block)
#else
#define ALLOCATE(bytes) omp_target_alloc(bytes, 0)
#define RELEASE(block) omp_target_free(block, 0)
#endif

// For the 4,096 threads that the software device holds, 96 MiB.
enum { frame_bytes = 24 << 10 };

int main(int count, char **arguments) {
  (void)arguments;
  EXPECT(ALLOCATE(100 << 20) != NULL);
  void *blocks[6];
  for (int index = 0; index < 6; index++)
    blocks[index] = ALLOCATE(20 << 20);
  for (int index = 0; index < 6; index++)
    RELEASE(blocks[index]);

  int sums[32], is_on_device[32];
#ifdef QUEUE
#pragma acc parallel loop gang copyout(sums, is_on_device) async(QUEUE)
#else
#pragma omp target teams distribute parallel for map(from : sums, is_on_device)
#endif
  for (int lane = 0; lane < 32; lane++) {
    volatile char frame[frame_bytes];
    frame[lane + count - 1] = (char)lane;
    frame[frame_bytes - count] = 1;
    sums[lane] = frame[lane] + frame[frame_bytes - 1];
#ifdef QUEUE
    is_on_device[lane] = acc_on_device(acc_device_nvidia);
#else
    is_on_device[lane] = !omp_is_initial_device();
#endif
  }
#ifdef QUEUE
#pragma acc wait
#endif
  EXPECT(is_on_device[31]);
  EXPECT_EQUAL(sums[31], 32);
}
