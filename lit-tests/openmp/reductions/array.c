// A histogram, by a reduction over part of an array.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int bins[8] = {-1, 0, 0, 0, 0, 0, 100, -1};
#pragma omp target teams distribute parallel for num_teams(4) map(tofrom : bins)                   \
    reduction(+ : bins[1 : 6])
  for (int i = 0; i < 600; i++) {
    require_device();
    bins[1 + i % 6] += i % 6;
  }
  const int expected[8] = {-1, 0, 100, 200, 300, 400, 600, -1};
  for (int i = 0; i < 8; i++)
    EXPECT_EQUAL(bins[i], expected[i]);
}
