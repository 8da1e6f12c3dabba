// A rectangle has arrived when its routine returns, for a stream that nothing orders with it.
// COMPILERS: gcc, clang
// RUN: %compile
// RUN: %run --devices 2 -- %t

#include "Inputs/library.h"

int main(void) {
  static const size_t whole[] = {2, 2}, column[] = {2, 1}, origin[] = {0, 0};
  const int devices[] = {omp_get_initial_device(), 0, 0, 1};
  int source[] = {1, 0, 42, 0};
  int *from = source;
  for (int step = 1; step < 4; step++) {
    int *to = omp_target_alloc(sizeof source, devices[step]);
    void *stream = new_stream(non_blocking);
    EXPECT_EQUAL(omp_target_memcpy_rect(to, from, sizeof *to, 2, column, origin, origin, whole,
                                        whole, devices[step], devices[step - 1]),
                 0);
    int seen = 0;
    CUDA(cuMemcpyDtoHAsync_v2, (void *, void *, size_t, void *), &seen, to + 2, sizeof seen,
         stream);
    CUDA(cuStreamSynchronize, (void *), stream);
    EXPECT_EQUAL(seen, 42);
    from = to;
  }
#pragma omp target
  require_device();
}
