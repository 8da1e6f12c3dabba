// Each team has its own copy of an array, which its threads share.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { teams = 5, length = 64 };

int main(void) {
  int sums[teams];
#pragma omp target teams distribute map(from : sums)
  for (int team = 0; team < teams; team++) {
    require_device();
    int scratch[length], sum = 0;
#pragma omp parallel for
    for (int i = 0; i < length; i++)
      scratch[i] = team * i;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < length; i++)
      sum += scratch[length - 1 - i];
    sums[team] = sum;
  }
  for (int team = 0; team < teams; team++)
    EXPECT_EQUAL(sums[team], team * length * (length - 1) / 2);
}
