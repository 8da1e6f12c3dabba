// Tasks capture their arguments, and are done after `taskwait`.
// LLVM 16's device runtime keeps a task's state in a table that it does not clear on NVIDIA, and
// can't allocate on AMD.
// XFAIL: clang16 && !host
// FAILS-WITH: sum is 0, not 20540|read from uninit|a pointer that was never mapped
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { count = 40 };

int main(void) {
  int squares[count], sum = 0;
#pragma omp target parallel map(from : squares) map(tofrom : sum)
#pragma omp single
  {
    for (int i = 0; i < count; i++) {
#pragma omp task firstprivate(i)
      {
        require_device();
        squares[i] = i * i;
      }
    }
#pragma omp taskwait
    for (int i = 0; i < count; i++)
      sum += squares[i];
  }
  EXPECT_EQUAL(sum, 39 * 40 * 79 / 6);
}
