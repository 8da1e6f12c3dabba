// A reduction gives a fresh result in each of many launches of one kernel.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  for (int length = 0; length < 120; length += 7) {
    long sum = length;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < length; i++) {
      require_device();
      sum += 2L * i;
    }
    EXPECT_EQUAL(sum, length * length);
  }
}
