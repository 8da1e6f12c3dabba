// Infinities, NaNs, signed zeros, subnormal numbers and rounding.
// Clang's device libm comes from the vendor's toolkit.
// UNSUPPORTED: no-device-libm
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <float.h>
#include <math.h>

int main(void) {
  double zero = 0, tie = 2.5, least = DBL_MIN, epsilon = DBL_EPSILON, out[10];
#pragma omp target map(to : zero, tie, least, epsilon) map(from : out)
  {
    require_device();
    out[0] = -1 / zero;
    out[1] = zero / zero;
    out[2] = -zero;
    out[3] = least / 4;
    out[4] = rint(tie);
    out[5] = round(tie);
    out[6] = floor(-tie);
    out[7] = fma(1 + epsilon, 1 - epsilon, -1);
    out[8] = (float)(1 + epsilon);
    out[9] = fmax(out[1], tie);
  }
  EXPECT(out[0] == -INFINITY && isnan(out[1]) && out[2] == 0 && signbit(out[2]));
  EXPECT_EQUAL(out[3], 0x1p-1024);
  EXPECT(out[4] == 2 && out[5] == 3 && out[6] == -3);
  EXPECT_EQUAL(out[7], -0x1p-104);
  EXPECT(out[8] == 1 && out[9] == 2.5);
}
