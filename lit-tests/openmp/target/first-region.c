// A region runs on the device and hands back one value.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int answer = 0;
#pragma omp target map(from : answer)
  {
    require_device();
    answer = 42;
  }
  EXPECT_EQUAL(answer, 42);
}
