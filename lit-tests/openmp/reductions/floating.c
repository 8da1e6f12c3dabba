// Floating-point reductions: one that is exact in any order, and an integral.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { steps = 4000 };

int main(void) {
  float quarters = 0;
#pragma omp target teams distribute parallel for reduction(+ : quarters)
  for (int i = 1; i <= 1000; i++) {
    require_device();
    quarters += (float)i / 4;
  }
  EXPECT_EQUAL(quarters, 125125);

  double pi = 0;
#pragma omp target teams distribute parallel for simd reduction(+ : pi)
  for (int i = 0; i < steps; i++) {
    require_device();
    double x = (i + 0.5) / steps;
    pi += 4 / (1 + x * x) / steps;
  }
  EXPECT_CLOSE(pi, 3.14159265358979, 1e-8);
}
