// Each region has all of the device's 8 MiB heap, as under GCC's plugin, whichever way it allocates.
// Kernels that are skipped and only take time would be sure to meet.
// RUN: runs_alone() { GANGWAY_SIM_CALL_COUNTS=counts %run --kernel-time 20ms -- %t skipped && grep -x 'kernels_at_once 1' counts; }
// RUN: %compile -DALLOCATE='malloc(bytes)' -DFREE='free(block)'
// RUN: %run -- %t && runs_alone
// RUN: %compile -DALLOCATE='omp_alloc(bytes, omp_default_mem_alloc)' -DFREE='omp_free(block, omp_default_mem_alloc)'
// RUN: %run -- %t && runs_alone

#include "check.h"

#ifndef ALLOCATE
#define ALLOCATE malloc(bytes)
#define FREE free(block)
#endif

enum { bytes = 5 << 20 };

int main(int count, char **arguments) {
  (void)arguments;
#pragma omp parallel num_threads(2)
  for (int round = 0; round < 4; round++) {
    int has_memory = 0;
#pragma omp barrier
#pragma omp target map(from : has_memory)
    {
      require_device();
      char *block = ALLOCATE;
      has_memory = block != NULL;
      for (int index = 0; has_memory && index < 50000; index++)
        ((volatile char *)block)[index] = 1;
      FREE;
    }
    EXPECT(has_memory || count > 1);
  }
}
