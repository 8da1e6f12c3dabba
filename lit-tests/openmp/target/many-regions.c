// Alternating kernels, each of which needs the result of the one before.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  unsigned state = 1, expected = 1;
  for (unsigned turn = 0; turn < 100; turn++) {
#pragma omp target map(tofrom : state)
    {
      require_device();
      state = state * 3 + turn;
    }
#pragma omp target map(tofrom : state)
    {
      require_device();
      state ^= state >> 7;
    }
    expected = expected * 3 + turn;
    expected ^= expected >> 7;
    EXPECT_EQUAL(state, expected);
  }
}
