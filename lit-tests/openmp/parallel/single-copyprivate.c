// One thread runs `single`, and `copyprivate` gives its value to the others.
// LLVM's device runtime lacks a function for this, so the link fails.
// XFAIL: clang && !host
// FAILS-WITH: (?i)undefined.*__kmpc_copyprivate
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int runs = 0, threads = 0, total = 0;
#pragma omp target parallel map(tofrom : runs, threads, total)
  {
    require_device();
    int value = -1;
#pragma omp single copyprivate(value)
    {
      value = 17 + runs++;
      threads = omp_get_num_threads();
    }
#pragma omp atomic
    total += value;
  }
  EXPECT_EQUAL(runs, 1);
  EXPECT_EQUAL(total, 17 * threads);
}
