// Copies of up to 1 MiB, and the ends of a fill, go through staging memory and pin no pages.
// COMPILERS: gcc, clang
// RUN: %compile
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run -- %t && not grep -E '^host_pins [1-9]' counts
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run --plain -- %t && not grep -E '^host_pins [1-9]' counts
// RUN: GANGWAY_SIM_SCHEDULE=random:1 %run -- %t

// One byte more is left to the runtime, which pins it.
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run -- %t larger && grep -E '^host_pins [1-9]' counts

#include "check.h"

enum { mebibyte = 1 << 20 };

static unsigned char bytes[mebibyte + 2];

int main(int count, char **arguments) {
  (void)arguments;
#pragma omp target enter data map(alloc : bytes)
  for (int round = 1; round <= 100; round++) {
    const int length = round == 100 ? mebibyte + count - 1 : round * round * round / 8 + 1;
    bytes[1] = bytes[length] = (unsigned char)round;
#pragma omp target update to(bytes[1 : length])
    bytes[1] = bytes[length] = 0;
#pragma omp target update from(bytes[1 : length])
    EXPECT_EQUAL(bytes[1], round);
    EXPECT_EQUAL(bytes[length], round);
  }
  int seen = 0;
#pragma omp target map(from : seen)
  {
    require_device();
    seen = bytes[1];
  }
  EXPECT_EQUAL(seen, 100);

#if __clang_major__ >= 18 || __GNUC__ >= 16
  void *omp_target_memset(void *, int, size_t, int);
  unsigned char *block = omp_target_alloc(16, 0);
  omp_target_memset(block, 1, 16, 0);
  omp_target_memset(block + 1, 7, 13, 0);
  omp_target_memcpy(bytes, block, 16, 0, 0, omp_get_initial_device(), 0);
  for (int i = 0; i < 16; i++)
    EXPECT_EQUAL(bytes[i], i >= 1 && i < 14 ? 7 : 1);
#endif
}
