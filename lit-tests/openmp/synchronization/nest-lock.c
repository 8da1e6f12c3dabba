// A nestable lock counts how often its owner has taken it.
// LLVM's device runtime lacks a function for this, so the link fails.
// XFAIL: clang && !host
// FAILS-WITH: (?i)undefined.*_nest_lock
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int depths = 0;
#pragma omp target map(tofrom : depths)
  {
    require_device();
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
#pragma omp parallel for
    for (int i = 0; i < 30; i++) {
      omp_set_nest_lock(&lock);
      omp_set_nest_lock(&lock);
      depths += omp_test_nest_lock(&lock);
      for (int level = 0; level < 3; level++)
        omp_unset_nest_lock(&lock);
    }
    omp_destroy_nest_lock(&lock);
  }
  EXPECT_EQUAL(depths, 90);
}
