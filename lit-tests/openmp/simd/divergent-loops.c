// Lanes leave an inner loop at different times, and carry on together afterwards.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 100 };

int main(void) {
  int steps[length], loops = 0;
#pragma omp target map(from : steps) map(tofrom : loops)
  {
    require_device();
#pragma omp simd
    for (int start = 1; start < length; start++) {
      int count = 0;
      for (int value = start; value != 1; count++)
        value = value % 2 ? 3 * value + 1 : value / 2;
      steps[start] = count;
    }
    loops++;
  }
  EXPECT_EQUAL(loops, 1);
  // The lengths of Collatz sequences follow from one another.
  EXPECT(steps[1] == 0 && steps[27] == 111 && steps[97] == 118);
  for (int start = 2; start < length; start++) {
    int next = start % 2 ? 3 * start + 1 : start / 2;
    if (next < length)
      EXPECT_EQUAL(steps[start], steps[next] + 1);
  }
}
