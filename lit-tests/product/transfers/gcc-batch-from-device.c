// GCC's plugin for AMD takes a device address as the host's side of a mapping, beside other items too.
// VENDORS: hsa
// RUN: %compile
// RUN: %{run-stock} -- %t && %run -- %t

#include "check.h"

enum { length = 10000 };

int main(void) {
  int *const remote = omp_target_alloc(length * sizeof *remote, 0);
  int seen = 0;
#pragma omp target is_device_ptr(remote)
  remote[length - 1] = 42;
#pragma omp target enter data map(to : remote[0 : length], seen)
#pragma omp target map(always, from : seen) map(alloc : remote[0 : length])
  {
    require_device();
    seen = remote[length - 1];
  }
  EXPECT_EQUAL(seen, 42);
}
