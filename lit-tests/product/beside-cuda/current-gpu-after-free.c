// A free makes its GPU current, also where it does not wait because a `nowait` region is running.
// RUN: %compile
// RUN: timeout 60 %run --devices 2 --overlap-nowait -- %t

#include "Inputs/library.h"

enum { created, running, released };

int main(void) {
  void *block = omp_target_alloc(64, 0);
  int *state = NULL;
  CUDA(cuMemAllocHost_v2, (int **, size_t), &state, sizeof *state);
  *state = created;
#pragma omp target nowait is_device_ptr(state) device(0)
  {
    require_device();
    __atomic_store_n(state, running, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(state, __ATOMIC_SEQ_CST) != released) {
    }
  }
  while (__atomic_load_n(state, __ATOMIC_SEQ_CST) != running) {
  }
  use_gpu(1);
  omp_target_free(block, 0);
  const int gpu = current_gpu();
  __atomic_store_n(state, released, __ATOMIC_SEQ_CST);
#pragma omp taskwait
  EXPECT_EQUAL(gpu, 0);
}
