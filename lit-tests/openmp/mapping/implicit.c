// Without clauses arrays come back and scalars don't; `defaultmap` changes that.
// On AMD, LLVM's runtime may copy a small firstprivate object from a stack frame that has ended.
// STOCK-UNSUPPORTED: clang && hsa
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int scalar = 1, array[1] = {1};
#pragma omp target
  {
    require_device();
    array[0] += ++scalar;
  }
  EXPECT(scalar == 1 && array[0] == 3);
#pragma omp target defaultmap(tofrom : scalar) defaultmap(firstprivate : aggregate)
  {
    require_device();
    scalar += ++array[0];
  }
  EXPECT(scalar == 5 && array[0] == 3);
}
