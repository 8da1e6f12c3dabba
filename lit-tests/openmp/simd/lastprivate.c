// The last lane's values survive a loop, whichever lane that is.
// There is no `linear` clause here, because GCC's code for it gives every lane the same start.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  for (int length = 30; length < 36; length++) {
    double last = 0;
    int index = -1;
#pragma omp target map(tofrom : last, index)
    {
      require_device();
#pragma omp simd lastprivate(last, index)
      for (index = 0; index < length; index++)
        last = index + 0.5;
    }
    EXPECT_EQUAL(last, length - 0.5);
    EXPECT_EQUAL(index, length);
  }
}
