// A copy within one GPU makes that GPU current only where GCC's own plugin does so.
// RUN: %compile
// RUN: %{run-stock} --devices 2 -- %t && %run --devices 2 -- %t

#include "Inputs/library.h"

int main(void) {
  int *pair = omp_target_alloc(2 * sizeof *pair, 0);
#pragma omp target is_device_ptr(pair) device(0)
  {
    require_device();
    pair[0] = 7;
    pair[1] = 0;
  }
  use_gpu(1);
  EXPECT_EQUAL(omp_target_memcpy(pair, pair, sizeof *pair, sizeof *pair, 0, 0, 0), 0);
  EXPECT_EQUAL(current_gpu(), __GNUC__ >= 16 ? 0 : 1);
  CUDA(cuStreamSynchronize, (void *), NULL);

  int copy = 0;
  const int host = omp_get_initial_device();
  EXPECT_EQUAL(omp_target_memcpy(&copy, pair, sizeof copy, 0, sizeof copy, host, 0), 0);
  EXPECT_EQUAL(copy, 7);
}
