// Dependences order data constructs, regions and host tasks.
// RUN: %compile
// RUN: %run -- %t
// RUN: env GANGWAY_OVERLAP_NOWAIT=1 %run -- %t

#include "check.h"

int main(void) {
  int value[1] = {1};
#pragma omp parallel num_threads(3)
#pragma omp single
  {
#pragma omp target enter data nowait depend(out : value) map(to : value)
#pragma omp target nowait depend(inout : value)
    {
      require_device();
      value[0] = value[0] * 10 + 2;
    }
#pragma omp target update nowait depend(inout : value) from(value)
#pragma omp task depend(inout : value)
    value[0] = value[0] * 10 + 3;
#pragma omp target update nowait depend(inout : value) to(value)
#pragma omp target nowait depend(inout : value)
    {
      require_device();
      value[0] = value[0] * 10 + 4;
    }
#pragma omp target exit data nowait depend(inout : value) map(from : value)
  }
  EXPECT_EQUAL(value[0], 1234);
}
