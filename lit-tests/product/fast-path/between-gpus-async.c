// An asynchronous copy between GPUs follows its dependences, and comes before what depends on it.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// UNSUPPORTED: gcc12, clang16
// RUN: %compile
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run --devices 2 -- %t
// RUN: grep -x 'bytes_between_devices 48' counts

#include "check.h"

#include <unistd.h>

int main(void) {
  int values[8] = {1, 2, 3, 4, 5, 6, 7, 8}, result[8] = {0};
  const int host = omp_get_initial_device();
  int *first = omp_target_alloc(sizeof values, 0), *second = omp_target_alloc(sizeof values, 1);
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    omp_depend_t objects[2];
#pragma omp depobj(objects[0]) depend(inout : result)
#pragma omp depobj(objects[1]) depend(inout : values)
#pragma omp task depend(out : values)
    {
      usleep(20000);
      omp_target_memcpy(first, values, sizeof values, 0, 0, 0, host);
    }
    EXPECT_EQUAL(omp_target_memcpy_async(second, first, sizeof values, 0, 0, 1, 0, 2, objects), 0);
    const size_t shape[] = {2, 4}, volume[] = {2, 2}, left[] = {0, 0}, right[] = {0, 2};
    EXPECT_EQUAL(omp_target_memcpy_rect_async(first, second, sizeof(int), 2, volume, left, right,
                                              shape, shape, 0, 1, 1, objects),
                 0);
#pragma omp task depend(inout : result)
    omp_target_memcpy(result, first, sizeof result, 0, 0, host, 0);
#pragma omp taskwait
  }
  for (int i = 0; i < 8; i++)
    EXPECT_EQUAL(result[i], values[i | 2]);
}
