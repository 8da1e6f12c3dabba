// `ordered simd` blocks run one lane after another.
// GCC's code makes all 32 lanes vote on whose turn it is, so all must reach the block each time.
// Before 21, Clang vectorises the loop as if the block were not ordered.
// XFAIL: clang && !cuda && !clang21-or-later
// FAILS-WITH: next is \d+, not 64
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 96 };

int main(void) {
  int log[length], next = 0;
#pragma omp target map(from : log) map(tofrom : next)
  {
    require_device();
#pragma omp simd
    for (int i = 0; i < length; i++) {
#pragma omp ordered simd
      if (i % 3 != 1)
        log[next++] = i;
    }
  }
  EXPECT_EQUAL(next, 64);
  for (int i = 0; i < next; i++)
    EXPECT_EQUAL(log[i], i / 2 * 3 + i % 2 * 2);
}
