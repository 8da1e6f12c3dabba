// Dynamic, guided and run-time schedules hand out each iteration once.
// For a dynamic loop, LLVM's device runtime uses the barrier at which a generic region's main
// thread waits for the others. So that thread leaves the parallel region early, and they hang.
// UNSUPPORTED: clang && hsa
// Before 19, the device runtime has a thread-local variable that NVIDIA's assembler refuses.
// XFAIL: (clang16 || clang18) && cuda
// FAILS-WITH: Module-scoped variables in \.local state space
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 211 };

int main(void) {
  int visits[length] = {0}, owner[length];
#pragma omp target map(tofrom : visits) map(from : owner)
  {
    require_device();
    omp_set_schedule(omp_sched_dynamic, 7);
#pragma omp parallel
    {
#pragma omp for schedule(dynamic, 5)
      for (int i = 0; i < length; i++) {
        visits[i] += 1;
        owner[i] = omp_get_thread_num();
      }
#pragma omp for schedule(guided, 2)
      for (int i = length - 1; i >= 0; i--)
        visits[i] += 10;
#pragma omp for schedule(runtime)
      for (unsigned long long i = 0; i < length; i++)
        visits[i] += 100;
    }
  }
  for (int i = 0; i < length; i++) {
    EXPECT_EQUAL(visits[i], 111);
    EXPECT_EQUAL(owner[i], owner[i - i % 5]);
  }
}
