// `declare variant` picks the device's version of a function.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#pragma omp declare target
int scale_on_device(int x) { return 100 * x; }
#pragma omp declare variant(scale_on_device) match(device = {kind(nohost)})
int scale(int x) { return 2 * x; }
#pragma omp end declare target

int main(void) {
  int value = 3;
#pragma omp target map(tofrom : value)
  {
    require_device();
    value = scale(value);
  }
  EXPECT_EQUAL(value, 300);
  EXPECT_EQUAL(scale(3), 6);
}
