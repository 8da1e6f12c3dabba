// Each lane has its own copy of an array whose address is taken.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 80, width = 6 };

#pragma omp declare target
__attribute__((noipa)) static void fill(int *row, int start) {
  for (int i = 0; i < width; i++)
    row[i] = start + i;
}
#pragma omp end declare target

int main(void) {
  int picked[length];
#pragma omp target map(from : picked)
  {
    require_device();
    int row[width];
#pragma omp simd private(row)
    for (int i = 0; i < length; i++) {
      fill(row, 10 * i);
      picked[i] = row[i % width];
    }
  }
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(picked[i], 10 * i + i % width);
}
