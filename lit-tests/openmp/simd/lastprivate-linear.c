// The last lane's values survive a loop, whichever lane that is.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  for (int length = 30; length < 36; length++) {
    double last = 0;
    int position = 5, positions[36];
#pragma omp target map(tofrom : last, position) map(from : positions)
    {
      require_device();
#pragma omp simd lastprivate(last) linear(position : 3)
      for (int i = 0; i < length; i++) {
        last = i + 0.5;
        positions[i] = position;
        position += 3;
      }
    }
    EXPECT_EQUAL(last, length - 0.5);
    EXPECT_EQUAL(position, 5 + 3 * length);
    for (int i = 0; i < length; i++)
      EXPECT_EQUAL(positions[i], 5 + 3 * i);
  }
}
