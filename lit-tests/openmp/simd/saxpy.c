// Teams, threads and lanes together share one loop.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 5003 };

int main(void) {
  float x[length], y[length], factor = 0.5f;
  for (int i = 0; i < length; i++) {
    x[i] = 4 * (float)i;
    y[i] = 7;
  }
#pragma omp target teams distribute parallel for simd map(to : x) map(tofrom : y)
  for (int i = 0; i < length; i++) {
    require_device();
    y[i] += factor * x[i];
  }
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(y[i], 2 * i + 7);
}
