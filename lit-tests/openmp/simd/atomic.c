// An atomic runs once per lane inside a simd loop, and once in all outside it.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int bins[5] = {0}, outside = 0;
#pragma omp target map(tofrom : bins, outside)
  {
    require_device();
#pragma omp simd
    for (int i = 0; i < 100; i++) {
#pragma omp atomic
      bins[i % 5] += i;
    }
#pragma omp atomic
    outside++;
  }
  for (int bin = 0; bin < 5; bin++)
    EXPECT_EQUAL(bins[bin], 950 + 20 * bin);
  EXPECT_EQUAL(outside, 1);
}
