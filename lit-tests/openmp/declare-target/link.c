// A `link` variable gets device storage only while it is mapped.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int weights[6] = {1, 2, 3, 4, 5, 6};
#pragma omp declare target link(weights)

#pragma omp declare target
__attribute__((noinline)) static int take(int i) { return weights[i]++; }
#pragma omp end declare target

int main(void) {
  for (int turn = 0; turn < 3; turn++) {
    int sum = 0;
#pragma omp target map(tofrom : weights, sum)
    {
      require_device();
      for (int i = 0; i < 6; i++)
        sum += take(i);
    }
    EXPECT_EQUAL(sum, 21 + 6 * turn);
    EXPECT_EQUAL(weights[5], 7 + turn);
  }
}
