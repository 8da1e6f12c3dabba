// Dependences order tasks that read and write one variable.
// LLVM 16's device runtime keeps a task's state in a table that it does not clear on NVIDIA, and
// can't allocate on AMD.
// XFAIL: clang16 && !host
// FAILS-WITH: seen\[i\] is -?\d+, not 1|read from uninit|a pointer that was never mapped
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int value = 0, seen[8];
#pragma omp target parallel map(tofrom : value) map(from : seen)
#pragma omp single
  for (int digit = 1; digit <= 8; digit++) {
#pragma omp task depend(inout : value)
    {
      require_device();
      value = value * 10 + digit;
    }
#pragma omp task depend(in : value)
    seen[digit - 1] = value;
  }
  const int expected[8] = {1, 12, 123, 1234, 12345, 123456, 1234567, 12345678};
  for (int i = 0; i < 8; i++)
    EXPECT_EQUAL(seen[i], expected[i]);
}
