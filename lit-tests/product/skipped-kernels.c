// With --kernel-time, regions are launched but not executed, their data are still copied, and the
// driver warns once. That holds under the compiler's own runtime too, where that takes the image.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: %run -- %t 2>&1 | FileCheck --check-prefix=EXECUTED --implicit-check-not=software %s
// RUN: %run --kernel-time 0 -- %t 2>&1 | FileCheck --implicit-check-not=software %s
// RUN: %run --kernel-time '250 us' -- %t 2>&1 | FileCheck --implicit-check-not=software %s
// RUN: %if gcc || hsa %{ %{run-stock} --kernel-time 1ms -- %t 2>&1 \
// RUN:   | FileCheck --implicit-check-not=software %s %} %else %{ true %}

// EXECUTED: count: 13
// CHECK: software device: kernels are not executed
// CHECK: count: 10

#include <stdio.h>

int main(void) {
  int count = 10;
#pragma omp target data map(tofrom : count)
  {
    // Only the copies can bring the first value back.
    count = 20;
    for (int round = 0; round < 3; round++) {
#pragma omp target map(tofrom : count)
      count++;
    }
  }
  printf("count: %d\n", count);
}
