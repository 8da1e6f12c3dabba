// Lanes take different branches, which call different functions.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 150 };

#pragma omp declare target
__attribute__((noipa)) static int square(int x) { return x * x; }
__attribute__((noipa)) static int digit_sum(int x) {
  int sum = 0;
  for (; x; x /= 10)
    sum += x % 10;
  return sum;
}
#pragma omp end declare target

int main(void) {
  int results[length] = {0};
#pragma omp target parallel for simd map(tofrom : results)
  for (int i = 0; i < length; i++) {
    require_device();
    switch (i % 4) {
    case 0: results[i] = square(i); break;
    case 1: results[i] = digit_sum(i); break;
    case 2: continue;
    default: results[i] = -i;
    }
    results[i] += 1000;
  }
  for (int i = 0; i < length; i++) {
    int expected[] = {i * i + 1000, i / 100 + i / 10 % 10 + i % 10 + 1000, 0, 1000 - i};
    EXPECT_EQUAL(results[i], expected[i % 4]);
  }
}
