// Reductions across lanes, of values 8 to 64 bits wide.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  unsigned char bits = 0;
  short least = 1000;
  int sum = 3;
  long wide = 0;
  float most = -1;
  double halves = 0;
#pragma omp target map(tofrom : bits, least, sum, wide, most, halves)
  {
    require_device();
#pragma omp simd reduction(| : bits) reduction(min : least) reduction(+ : sum, wide, halves)       \
    reduction(max : most)
    for (int i = 1; i <= 100; i++) {
      bits |= 1 << i % 7;
      short distance = (short)((i - 41) * (i - 41) - 9);
      if (distance < least)
        least = distance;
      sum += i;
      wide += (long)i << 32;
      float height = (float)(i % 37);
      most = height > most ? height : most;
      halves += i / 2.0;
    }
  }
  EXPECT_EQUAL(bits, 0x7f);
  EXPECT_EQUAL(least, -9);
  EXPECT_EQUAL(sum, 5053);
  EXPECT_EQUAL(wide, 5050L << 32);
  EXPECT_EQUAL(most, 36);
  EXPECT_EQUAL(halves, 2525);
}
