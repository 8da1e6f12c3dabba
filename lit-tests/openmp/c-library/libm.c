// The device's libm agrees with the host's, which is another implementation.
// Clang's device libm comes from the vendor's toolkit.
// XFAIL: no-device-libm
// FAILS-WITH: (?i)undefined.*[ '_](sin|cos|sqrt|exp|fabs)
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <math.h>

enum { points = 40, functions = 16 };

#pragma omp declare target
static void evaluate(double x, double *y) {
  float single = (float)x;
  y[0] = sin(x);
  y[1] = cos(1e6 * x);
  y[2] = tan(x);
  y[3] = atan2(x, -2);
  y[4] = exp(-x);
  y[5] = log(x);
  y[6] = pow(x, 2.5);
  y[7] = sqrt(x);
  y[8] = cbrt(x);
  y[9] = tanh(x);
  y[10] = erf(x);
  y[11] = fmod(100, x);
  y[12] = sinf(single);
  y[13] = expf(single);
  y[14] = logf(single);
  y[15] = powf(single, 1.5f);
}
#pragma omp end declare target

int main(void) {
  double results[points][functions], expected[functions];
#pragma omp target teams distribute parallel for map(from : results)
  for (int i = 0; i < points; i++) {
    require_device();
    evaluate(0.125 + 0.375 * i, results[i]);
  }
  for (int i = 0; i < points; i++) {
    evaluate(0.125 + 0.375 * i, expected);
    for (int function = 0; function < functions; function++)
      EXPECT_CLOSE(results[i][function], expected[function], function < 12 ? 1e-13 : 1e-5);
  }
}
