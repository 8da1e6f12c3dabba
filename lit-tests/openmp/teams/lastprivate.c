// The last iteration's value survives, whichever team ran it.
// On a GPU Clang gives each thread of a team its own copy, and all of the last team's write theirs.
// Only Clang 16 on AMD gives the right value.
// XFAIL: clang && !host && !(clang16 && hsa)
// FAILS-WITH: last is -?\d+, not 110224
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int last = -1;
#pragma omp target teams distribute parallel for lastprivate(last) map(tofrom : last)
  for (int i = 0; i < 333; i++) {
    require_device();
    last = i * i;
  }
  EXPECT_EQUAL(last, 332 * 332);
}
