// Device printf formats each kind of argument, and its text is out when the region ends.
// For AMD, what Clang's `printf` writes is read only by Gangway.
// STOCK-XFAIL: clang19-or-later && hsa
// FAILS-WITH: expected string not found in input
// Before 19, the device runtime for AMD has a `printf` that prints nothing.
// XFAIL: (clang16 || clang18) && hsa
// FAILS-WITH: expected string not found in input
// RUN: %compile
// RUN: %run -- %t > %t.out
// RUN: FileCheck --match-full-lines %s < %t.out

#include "check.h"

int main(void) {
  int small = -42;
  long large = 1L << 40;
  double real = 3.25;
  char word[] = "mapped";
  // CHECK: before
  puts("before");
  fflush(stdout);
#pragma omp target map(to : word)
  {
    require_device();
    // CHECK-NEXT: -42 4294967254 ffffffd6 1099511627776 [-0042]
    printf("%d %u %x %ld [%05d]\n", small, small, small, large, small);
    // CHECK-NEXT: 3.250000 3.250e+00 3.25 x literal mapped 100%
    printf("%f %.3e %g %c %s %s 100%%\n", real, real, real, 'x', "literal", word);
  }
  // CHECK-NEXT: after
  puts("after");
}
