// 128-bit products, quotients and shifts.
// Clang 16 can't divide 128-bit integers on a GPU, nor Clang 18 on NVIDIA's, so the build fails.
// XFAIL: clang16 && !host, clang18 && cuda
// FAILS-WITH: Undefined external symbol "__udivti3"|unsupported libcall legalization
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

typedef unsigned __int128 Wide;

int main(void) {
  Wide factorial = 1, quotient = 0;
  __int128 negative = -5;
  int last = 30;
  unsigned long remainder = 0;
#pragma omp target map(tofrom : factorial, quotient, negative, remainder)
  {
    require_device();
    Wide before = 0;
    for (int i = 2; i <= last; i++) {
      before = factorial;
      factorial *= i;
    }
    quotient = factorial / before;
    remainder = factorial % (last + 1);
    negative = negative * ((__int128)1 << 3 * last) >> last;
  }
  EXPECT(factorial == (Wide)265252859812191 * 1000000000000000000 + 58636308480000000);
  EXPECT(quotient == 30);
  EXPECT_EQUAL(remainder, 30); // Wilson's theorem, since 31 is prime
  EXPECT(negative == -(5L << 60));
}
