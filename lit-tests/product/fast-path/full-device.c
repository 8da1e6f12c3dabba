// A device can be filled with arrays whose sizes the pool would like to round up.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: GCN_HEAP_SIZE=1M LIBOMPTARGET_HEAP_SIZE=1048576 %run --memory 256M -- %t

#include "check.h"

int main(void) {
  // 235 MiB.
  enum { arrays = 3700, bytes = 65 << 10 };
  char *all = malloc((size_t)arrays * bytes);
  for (char *array = all; array < all + (size_t)arrays * bytes; array += bytes) {
#pragma omp target enter data map(alloc : array[0 : bytes])
  }
  int ran = 0;
#pragma omp target map(from : ran)
  {
    require_device();
    ran = 1;
  }
  EXPECT(ran);
  free(all);
}
