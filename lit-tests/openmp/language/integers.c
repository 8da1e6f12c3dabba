// Division, shifts, bit counts and conversions at the edges of their ranges.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <limits.h>

int main(void) {
  long in[] = {-7, 2, LONG_MIN, 0x00f0000000000100, 63, 0x1234fedc}, out[12];
#pragma omp target map(to : in) map(from : out)
  {
    require_device();
    out[0] = in[0] / in[1];
    out[1] = in[0] % in[1];
    out[2] = (long)((unsigned long)in[0] / in[1]);
    out[3] = in[2] >> in[4];
    out[4] = (long)((unsigned long)in[2] >> in[4]);
    out[5] = __builtin_clzl(in[3]);
    out[6] = __builtin_ctzl(in[3]);
    out[7] = __builtin_popcountl(in[0]);
    out[8] = (short)in[5];
    out[9] = __builtin_bswap32(in[5]);
    out[10] = (int)((float)in[0] / 2);
    long product;
    out[11] = __builtin_mul_overflow(in[2], in[1], &product);
  }
  const long expected[] = {-3, -1, LONG_MAX - 3, -1, 1, 8, 8, 62, -292, 0xdcfe3412, -3, 1};
  for (int i = 0; i < 12; i++)
    EXPECT_EQUAL(out[i], expected[i]);
}
