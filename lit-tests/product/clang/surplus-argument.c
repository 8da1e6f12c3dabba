// For this region Clang 19 passes an argument that the kernel does not take.
// COMPILERS: clang
// VENDORS: cuda, host
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int *values;
#pragma omp declare target(values)

int main(void) {
  int storage[2] = {0};
  values = storage;
#pragma omp target map(values, values[0 : 2])
  {
    require_device();
    values[1] = 6;
  }
  EXPECT_EQUAL(storage[1], 6);
}
