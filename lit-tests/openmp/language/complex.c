// Complex products, quotients, functions and a reduction.
// Clang has no `csqrt` or `cabs` for C on GPUs.
// XFAIL: clang && !host
// FAILS-WITH: (?i)undefined.*(csqrt|cabs)
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <complex.h>

int main(void) {
  double complex a = 3 + 4 * I, b = 1 - 2 * I, out[4];
#pragma omp target map(to : a, b) map(from : out)
  {
    require_device();
    out[0] = a * b;
    out[1] = a / b;
    out[2] = csqrt(a);
    out[3] = cabs(a);
  }
  const double complex expected[] = {11 - 2 * I, -1 + 2 * I, 2 + I, 5};
  for (int i = 0; i < 4; i++) {
    EXPECT_CLOSE(creal(out[i]), creal(expected[i]), 1e-14);
    EXPECT_CLOSE(cimag(out[i]), cimag(expected[i]), 1e-14);
  }

  float complex sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 1; i <= 100; i++) {
    require_device();
    sum += (float)i - 2 * I;
  }
  EXPECT(crealf(sum) == 5050 && cimagf(sum) == -200);
}
