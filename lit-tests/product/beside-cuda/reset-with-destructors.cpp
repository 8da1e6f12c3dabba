// The device's destructors have nothing to work on after cudaDeviceReset, and are left out.
// COMPILERS: gcc, clang
// REQUIRES: gcc16-or-later || clang
// RUN: %compile
// RUN: %run -- %t

#include "Inputs/library.h"

#pragma omp declare target
struct Counter {
  Counter() { value = 41; }
  ~Counter() { value = 0; }
  volatile int value;
};
Counter counter;
#pragma omp end declare target

int main() {
  int seen = 0;
#pragma omp target map(from : seen)
  {
    require_device();
    seen = counter.value + 1;
  }
  EXPECT_EQUAL(seen, 42);
  CUDA(cuDevicePrimaryCtxReset_v2, (int), 0);
}
