// Named and unnamed critical sections guard updates that take several steps.
// In LLVM 18 and 19, the device runtime for NVIDIA lacks the lock of `critical`, so the link fails.
// XFAIL: (clang18 || clang19) && cuda
// FAILS-WITH: (?i)undefined.*setCriticalLock
// LLVM 16's for AMD traps in its place.
// XFAIL: clang16 && hsa
// FAILS-WITH: software device: kernel .*: trap 2
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  long pair[2] = {0, 1};
  int list[60], used = 0;
#pragma omp target parallel for map(tofrom : pair, used) map(from : list)
  for (int i = 0; i < 60; i++) {
    require_device();
#pragma omp critical
    {
      long sum = pair[0] + pair[1];
      pair[0] = pair[1];
      pair[1] = sum;
    }
#pragma omp critical(append)
    list[used++] = i;
  }
  EXPECT_EQUAL(pair[0], 1548008755920); // the 60th Fibonacci number
  EXPECT_EQUAL(used, 60);
  long members = 0;
  for (int i = 0; i < 60; i++)
    members |= 1L << list[i];
  EXPECT_EQUAL(members, (1L << 60) - 1);
}
