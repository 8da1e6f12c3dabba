// Atomic updates from every team lose nothing.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int count = 0;
  long down = 0;
  unsigned bits = 0, flipped = 0;
  unsigned long doubled = 1;
  float single = 0;
  double wide = 0;
#pragma omp target teams distribute parallel for map(tofrom : count, down, bits, flipped, doubled, \
                                                         single, wide)
  for (int i = 0; i < 500; i++) {
    require_device();
#pragma omp atomic
    count++;
#pragma omp atomic
    down -= 1L << 33;
#pragma omp atomic
    bits |= 1u << i % 31;
#pragma omp atomic
    flipped ^= i + 1;
#pragma omp atomic
    doubled *= i % 10 ? 1 : 2;
#pragma omp atomic
    single += 0.5f;
#pragma omp atomic
    wide += i;
  }
  EXPECT_EQUAL(count, 500);
  EXPECT_EQUAL(down, -(500L << 33));
  EXPECT_EQUAL(bits, 0x7fffffff);
  EXPECT_EQUAL(flipped, 500);
  EXPECT_EQUAL(doubled, 1L << 50);
  EXPECT_EQUAL(single, 250);
  EXPECT_EQUAL(wide, 124750);
}
