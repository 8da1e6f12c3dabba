// Where GPUs reach the host's memory, it may stand at either end of a copy between them. The
// driver's peer copy may refuse that, and LLVM's runtime then goes through the host.
// COMPILERS: clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: %run --devices 2 --shared-memory -- %t

#include "check.h"

#pragma omp requires unified_shared_memory

int main(void) {
  enum { count = 100, bytes = count * sizeof(int) };
  int *first = calloc(1, bytes), *second = omp_target_alloc(bytes, 1), *third = calloc(1, bytes);
#pragma omp target device(0)
  {
    require_device();
    for (int i = 0; i < count; i++)
      first[i] = 3 * i + 1;
  }
  EXPECT_EQUAL(omp_target_memcpy(second, first, bytes, 0, 0, 1, 0), 0);
  EXPECT_EQUAL(omp_target_memcpy(third, second, bytes, 0, 0, 0, 1), 0);
  for (int i = 0; i < count; i++)
    EXPECT_EQUAL(third[i], 3 * i + 1);
}
