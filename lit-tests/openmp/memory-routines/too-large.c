// An allocation that can't succeed gives NULL, and the device goes on working.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  EXPECT(omp_target_alloc((size_t)1 << 46, omp_get_default_device()) == NULL);
  int value = 20;
#pragma omp target map(tofrom : value)
  {
    require_device();
    value++;
  }
  EXPECT_EQUAL(value, 21);
}
