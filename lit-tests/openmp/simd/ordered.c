// `ordered simd` blocks run one lane after another.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 75 };

int main(void) {
  int log[length], next = 0;
#pragma omp target map(from : log) map(tofrom : next)
  {
    require_device();
#pragma omp simd
    for (int i = 0; i < length; i++) {
      if (i % 3 != 1) {
#pragma omp ordered simd
        log[next++] = i;
      }
    }
  }
  EXPECT_EQUAL(next, 50);
  for (int i = 0; i < next; i++)
    EXPECT_EQUAL(log[i], i / 2 * 3 + i % 2 * 2);
}
