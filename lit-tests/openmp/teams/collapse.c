// Three collapsed loops visit each point once.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int cube[5][7][11] = {0};
#pragma omp target teams distribute parallel for collapse(3) map(tofrom : cube)
  for (int i = 0; i < 5; i++)
    for (int j = 6; j >= 0; j--)
      for (int k = 0; k < 11; k += 2) {
        require_device();
        cube[i][j][k] += 1 + i * 10000 + j * 100 + k;
      }
  for (int i = 0; i < 5; i++)
    for (int j = 0; j < 7; j++)
      for (int k = 0; k < 11; k++)
        EXPECT_EQUAL(cube[i][j][k], k % 2 ? 0 : 1 + i * 10000 + j * 100 + k);
}
