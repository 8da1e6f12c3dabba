// An inclusive scan gives running totals.
// Clang 16 crashes on it for GPUs.
// XFAIL: clang16 && !host
// FAILS-WITH: LLVM IR generation of declaration 'main'
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 77 };

int main(void) {
  int totals[length], sum = 0;
#pragma omp target map(from : totals) map(tofrom : sum)
  {
    require_device();
#pragma omp parallel for reduction(inscan, + : sum)
    for (int i = 0; i < length; i++) {
      sum += 2 * i + 1;
#pragma omp scan inclusive(sum)
      totals[i] = sum;
    }
  }
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(totals[i], (i + 1) * (i + 1));
  EXPECT_EQUAL(sum, length * length);
}
