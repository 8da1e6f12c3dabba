// `ordered` blocks run in the order of the loop.
// For the state of a dynamic loop, LLVM 16's device runtime can't allocate memory on AMD. LLVM 18's
// does not compile there, and on NVIDIA frees that state after each ordered iteration.
// XFAIL: clang16 && hsa, clang18 && !host
// FAILS-WITH: Cannot select: .*ThreadDSTPtr|free of .* not a live block|next is 0, not 40
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 40 };

int main(void) {
  int log[length], next = 0;
#pragma omp target parallel for ordered schedule(dynamic, 2) map(from : log) map(tofrom : next)
  for (int i = 0; i < length; i++) {
    require_device();
#pragma omp ordered
    log[next++] = i;
  }
  EXPECT_EQUAL(next, length);
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(log[i], i);
}
