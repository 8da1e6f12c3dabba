// A task group waits for the children of its tasks too.
// In the AMD device library of GCC 12 and 14, a task that makes a task waits for all threads at a
// barrier, to which the thread that waits for the group never comes. That would hang a GPU.
// XFAIL: gcc && hsa && !gcc15-or-later
// FAILS-WITH: stuck: no wave has made progress|check: a deadlock
// UNSUPPORTED: gcc && hsa && !hsa-simulator && !gcc15-or-later
// LLVM 16's device runtime keeps a task's state in a table that it does not clear on NVIDIA, and
// can't allocate on AMD.
// XFAIL: clang16 && !host
// FAILS-WITH: at_end is 0, not 20|read from uninit|a pointer that was never mapped
// RUN: %compile
// RUN: %if hsa-simulator %{ GANGWAY_SIM_STUCK_SECONDS=1 %} %run -- %t

#include "check.h"

int main(void) {
  int finished = 0, at_end = 0;
#pragma omp target parallel map(tofrom : finished, at_end)
#pragma omp single
  {
#pragma omp taskgroup
    for (int parent = 0; parent < 4; parent++) {
#pragma omp task
      for (int child = 0; child < 5; child++) {
#pragma omp task
        {
          require_device();
#pragma omp atomic
          finished++;
        }
      }
    }
    at_end = finished;
  }
  EXPECT_EQUAL(at_end, 20);
}
