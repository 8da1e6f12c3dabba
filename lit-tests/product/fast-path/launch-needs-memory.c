// The driver takes memory for a kernel's local variables at its launch, and the pool gives way.
// COMPILERS: gcc, clang
// RUN: %compile
// RUN: GANGWAY_POOL_LIMIT=128M %run --memory 256M -- %t
// RUN: %if gcc %{ %compile -fopenacc -DQUEUED && GANGWAY_POOL_LIMIT=128M %run --memory 256M -- %t %} %else %{ true %}

#include "check.h"

#ifdef QUEUED
#include <openacc.h>
#endif

// For the 4,096 threads that the software device holds, 96 MiB.
enum { frame_bytes = 24 << 10 };

int main(int count, char **arguments) {
  (void)arguments;
  EXPECT(omp_target_alloc(100 << 20, 0) != NULL);
  void *blocks[6];
  for (int index = 0; index < 6; index++)
    blocks[index] = omp_target_alloc(20 << 20, 0);
  for (int index = 0; index < 6; index++)
    omp_target_free(blocks[index], 0);

  int sums[32], is_on_device[32];
#ifdef QUEUED
#pragma acc parallel loop gang copyout(sums, is_on_device) async
#elif defined(__clang__)
#pragma omp target teams distribute parallel for map(from : sums, is_on_device)
#else
#pragma omp target simd map(from : sums, is_on_device)
#endif
  for (int lane = 0; lane < 32; lane++) {
    volatile char frame[frame_bytes];
    frame[lane * count] = (char)lane;
    frame[frame_bytes - count] = 1;
    sums[lane] = frame[lane] + frame[frame_bytes - 1];
#ifdef QUEUED
    is_on_device[lane] = acc_on_device(acc_device_nvidia);
#else
    is_on_device[lane] = !omp_is_initial_device();
#endif
  }
#ifdef QUEUED
#pragma acc wait
#endif
  EXPECT(is_on_device[31]);
  EXPECT_EQUAL(sums[31], 32);
}
