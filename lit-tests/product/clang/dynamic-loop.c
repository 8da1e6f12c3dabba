// Clang 19's device runtime has races at both ends of a dynamic loop, which a GPU's timing hides.
// So must the software devices'.
// COMPILERS: clang
// VENDORS: cuda, hsa
// On AMD, LLVM 16's can't allocate the loop's state.
// XFAIL: clang16 && hsa
// FAILS-WITH: visits\[index\] is 0, not 3
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 300 };

int main(void) {
  int visits[length] = {0};
#pragma omp target parallel map(visits)
  for (int chunk = 1; chunk <= 3; ++chunk) {
#pragma omp for schedule(dynamic, chunk)
    for (int index = 0; index < length; ++index) {
      require_device();
      ++visits[index];
    }
  }
  for (int index = 0; index < length; ++index)
    EXPECT_EQUAL(visits[index], 3);
}
