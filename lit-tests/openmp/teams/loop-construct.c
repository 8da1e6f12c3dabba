// `teams loop` multiplies two matrices.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { side = 12 };

int main(void) {
  int left[side][side], right[side][side], product[side][side], on_host = 1;
  for (int i = 0; i < side; i++)
    for (int j = 0; j < side; j++) {
      left[i][j] = i + 1;
      right[i][j] = i * j;
    }
#pragma omp target map(to : left, right) map(from : product, on_host)
#pragma omp teams
  {
#pragma omp loop collapse(2)
    for (int i = 0; i < side; i++)
      for (int j = 0; j < side; j++) {
        int sum = 0;
        for (int k = 0; k < side; k++)
          sum += left[i][k] * right[k][j];
        product[i][j] = sum;
      }
    // No OpenMP routine may be called inside `loop`, nor this one directly inside `teams`.
#pragma omp parallel num_threads(1)
    if (omp_get_team_num() == 0)
      on_host = omp_is_initial_device();
  }
  EXPECT(!on_host);
  for (int i = 0; i < side; i++)
    for (int j = 0; j < side; j++)
      EXPECT_EQUAL(product[i][j], (i + 1) * j * side * (side - 1) / 2);
}
