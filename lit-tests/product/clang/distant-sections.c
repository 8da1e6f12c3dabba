// Two sections of one array that lie far apart get no memory for what is between them. Regions may
// reach them through pointers of their own, as under LLVM's runtime.
// COMPILERS: clang
// From Clang 22 the sections are no pointees, but items of their own.
// UNSUPPORTED: clang22
// RUN: %compile
// RUN: %run --memory 256M -- %t 2>&1 | FileCheck %s
// CHECK: warning: a pointer on the device leads only to the part that was named last

#include "check.h"

double *field;

int main(void) {
  const long length = 1L << 26;
  field = calloc(length, sizeof *field);
  double *low = field, *high = field + length - 16, sum = 0;
  *low = 3, *high = 4;
#pragma omp target data map(to : field[0 : 16], field[length - 16 : 16])
#pragma omp target map(from : sum)
  {
    require_device();
    sum = *low + *high;
  }
  EXPECT(sum == 7);
}
