// `taskloop` covers its iterations once, and reduces over them.
// LLVM's device runtime lacks a function for this, so the link fails.
// XFAIL: clang && !host
// FAILS-WITH: (?i)undefined.*__kmpc_taskred_init
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 95 };

int main(void) {
  int visits[length] = {0}, sum = 0;
#pragma omp target parallel map(tofrom : visits, sum)
#pragma omp single
#pragma omp taskloop grainsize(10) reduction(+ : sum)
  for (int i = 0; i < length; i++) {
    require_device();
    visits[i]++;
    sum += i;
  }
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(visits[i], 1);
  EXPECT_EQUAL(sum, 94 * 95 / 2);
}
