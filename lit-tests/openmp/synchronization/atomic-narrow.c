// Atomics on bytes and half-words leave their neighbours alone.
// GCC calls libatomic for these on AMD GPUs, and has none for them, so the link fails.
// XFAIL: gcc && hsa
// FAILS-WITH: undefined symbol: __atomic_fetch_add_1
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  unsigned char bytes[8] = {0};
  // Unsigned, because GCC 12 lets the sign of a negative half-word spill into its neighbour.
  unsigned short halves[4] = {0};
#pragma omp target teams distribute parallel for map(tofrom : bytes, halves)
  for (int i = 0; i < 280; i++) {
    require_device();
#pragma omp atomic
    bytes[i % 7] += 7;
#pragma omp atomic
    halves[1 + i % 2] += 3;
  }
  for (int i = 0; i < 8; i++)
    EXPECT_EQUAL(bytes[i], i < 7 ? 280 % 256 : 0);
  EXPECT(halves[0] == 0 && halves[1] == 420 && halves[2] == 420 && halves[3] == 0);
}
