// A collapsed nest whose inner bound depends on the outer index.
// GCC finds the indices with a square root, on which its AMD compiler crashes (12, 14 and 16).
// XFAIL: gcc && hsa
// FAILS-WITH: internal compiler error: in expand_
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { side = 24 };

int main(void) {
  int visits[side][side] = {0};
#pragma omp target teams distribute parallel for collapse(2) map(tofrom : visits)
  for (int i = 0; i < side; i++)
    for (int j = 0; j < i; j++) {
      require_device();
      visits[i][j]++;
    }
  for (int i = 0; i < side; i++)
    for (int j = 0; j < side; j++)
      EXPECT_EQUAL(visits[i][j], j < i);
}
