// After a construct, the thread's own calls to CUDA go to that construct's GPU, as under the stock
// runtimes. With --bind that is the rank's GPU, whichever a library has chosen before.
// COMPILERS: gcc, clang
// RUN: %compile
// RUN: %run --devices 3 -- %t 0 1 2
// RUN: OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_LOCAL_RANK=2 %run --devices 3 --bind -- %t 2

#include "Inputs/library.h"

static void run_region(int device) {
  int value = 0;
#pragma omp target map(tofrom : value) device(device)
  {
    require_device();
    value++;
  }
  EXPECT_EQUAL(value, 1);
}

int main(int count, char **gpus) {
  EXPECT_EQUAL(omp_get_num_devices(), count - 1);
  // The second round finds its memory in the pool, and needs no allocation of the driver's.
  for (int round = 0; round < 2; round++)
    for (int device = 0; device < count - 1; device++) {
      const int gpu = atoi(gpus[device + 1]), other = (gpu + 1) % 3;
      use_gpu(other);
      run_region(device);
      EXPECT_EQUAL(current_gpu(), gpu);

      use_new_context(other);
      static int table[4096];
#pragma omp target enter data map(alloc : table) device(device)
      EXPECT_EQUAL(current_gpu(), gpu);
      use_gpu(other);
#pragma omp target update to(table) device(device)
      EXPECT_EQUAL(current_gpu(), gpu);
      use_gpu(other);
#pragma omp target exit data map(delete : table) device(device)
      EXPECT_EQUAL(current_gpu(), gpu);
    }
}
