// A region calls, through a pointer, a function that is in a shared library's image.
// COMPILERS: clang
// VENDORS: cuda, hsa
// REQUIRES: clang19-or-later
// RUN: %{cc} -O2 -I %{headers} %s -DLIBRARY -o libtriple.so %{flags} -shared -fPIC
// RUN: %compile -L. -ltriple -Wl,-rpath,'$ORIGIN'
// RUN: %run -- %t

#include "check.h"

#ifdef LIBRARY

int triple(int number) { return omp_is_initial_device() ? 0 : 3 * number; }
#pragma omp declare target indirect to(triple)

#else

int triple(int number);

int main(void) {
  int (*function)(int) = triple;
  int sum = 0;
#pragma omp target map(tofrom : sum)
  sum = function(2) + function(10);
  EXPECT_EQUAL(sum, 36);
}

#endif
