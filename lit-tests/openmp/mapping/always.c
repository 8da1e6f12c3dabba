// `always` copies data that is already on the device.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int value = 1;
#pragma omp target data map(to : value)
  for (int turn = 1; turn <= 3; turn++) {
    value = 10 * turn;
#pragma omp target map(always, to : value)
    {
      require_device();
      value++;
    }
    EXPECT_EQUAL(value, 10 * turn);
#pragma omp target map(always, from : value)
    {
      require_device();
      value++;
    }
    EXPECT_EQUAL(value, 10 * turn + 2);
  }
}
