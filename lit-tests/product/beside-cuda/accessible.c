// Memory that the program had from the driver is accessible, as GCC's plugin says.
// REQUIRES: gcc16-or-later
// RUN: %compile
// RUN: %run --devices 2 -- %t

#include "Inputs/library.h"

int main(void) {
#pragma omp target device(1)
  require_device();
#pragma omp target device(0)
  require_device();
  char *device = NULL, *managed = NULL, *pinned = NULL;
  CUDA(cuMemAlloc_v2, (char **, size_t), &device, 100);
  CUDA(cuMemAllocManaged, (char **, size_t, unsigned), &managed, 100, 1);
  CUDA(cuMemAllocHost_v2, (char **, size_t), &pinned, 100);
  EXPECT(omp_target_is_accessible(device + 50, 50, 0));
  EXPECT(omp_target_is_accessible(managed, 100, 0));
  EXPECT(omp_target_is_accessible(pinned, 100, 1));
  EXPECT(!omp_target_is_accessible(device + 50, 51, 0));
  EXPECT(!omp_target_is_accessible(device, 100, 1));
  EXPECT_EQUAL(current_gpu(), 0);
}
