// Loops of lengths around the width of a warp touch their own elements only.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { room = 70 };

int main(void) {
  const int lengths[] = {0, 1, 2, 31, 32, 33, 63, 64, 65};
  for (int turn = 0; turn < 9; turn++) {
    int length = lengths[turn], visits[room] = {0};
#pragma omp target map(tofrom : visits)
    {
      require_device();
#pragma omp simd
      for (int i = 0; i < length; i++)
        visits[i]++;
    }
    for (int i = 0; i < room; i++)
      EXPECT_EQUAL(visits[i], i < length);
  }
}
