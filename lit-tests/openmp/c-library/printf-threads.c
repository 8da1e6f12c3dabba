// Each iteration prints once, from a thread or from a lane.
// For AMD, what Clang's `printf` writes is read only by Gangway.
// STOCK-XFAIL: clang19-or-later && hsa
// FAILS-WITH: '<stdin>' is empty
// Before 19, the device runtime for AMD has a `printf` that prints nothing.
// XFAIL: (clang16 || clang18) && hsa
// FAILS-WITH: '<stdin>' is empty
// RUN: %compile
// RUN: %run -- %t > %t.out
// RUN: FileCheck %s --implicit-check-not=prints < %t.out

#include "check.h"

int main(void) {
  // CHECK-DAG: thread prints 0
  // CHECK-DAG: thread prints 1
  // CHECK-DAG: thread prints 2
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 3; i++) {
    require_device();
    printf("thread prints %d\n", i);
  }
  // CHECK-DAG: lane prints 0
  // CHECK-DAG: lane prints 1
  // CHECK-DAG: lane prints 2
#pragma omp target simd
  for (int i = 0; i < 3; i++) {
    require_device();
    printf("lane prints %d\n", i);
  }
}
