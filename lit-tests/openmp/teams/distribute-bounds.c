// Loops that are empty, shorter than the league, descending or beyond 32 bits.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

static long sum_down(long from, long to, long step) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (long i = from; i > to; i -= step) {
    require_device();
    sum += i;
  }
  return sum;
}

int main(void) {
  EXPECT_EQUAL(sum_down(5, 5, 1), 0);
  EXPECT_EQUAL(sum_down(5, 4, 1), 5);
  EXPECT_EQUAL(sum_down(100, -1, 1), 5050);
  EXPECT_EQUAL(sum_down(10, -21, 7), 10 + 3 - 4 - 11 - 18);
  EXPECT_EQUAL(sum_down(10L << 33, 0, 1L << 33), 55L << 33);
}
