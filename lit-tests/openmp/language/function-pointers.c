// Calls through a table, with each lane picking its own entry.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#pragma omp declare target
static double add(double a, int b) { return a + b; }
static double subtract(double a, int b) { return a - b; }
static double multiply(double a, int b) { return a * b; }
double (*operations[3])(double, int) = {add, subtract, multiply};
#pragma omp end declare target

int main(void) {
  double results[90];
#pragma omp target parallel for simd num_threads(2) map(from : results)
  for (int i = 0; i < 90; i++) {
    require_device();
    results[i] = operations[i % 3](0.5, i);
  }
  for (int i = 0; i < 90; i++)
    EXPECT_EQUAL(results[i], i % 3 == 0 ? 0.5 + i : i % 3 == 1 ? 0.5 - i : 0.5 * i);
}
