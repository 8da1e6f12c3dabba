// Array sections with offsets, of one and two dimensions, and of no length.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int *line = calloc(100, sizeof *line), grid[6][4] = {0}, none = 0, *unused = &none;
#pragma omp target map(from : line[33 : 10], grid[2 : 3][0 : 4]) map(tofrom : unused[0 : none])
  {
    require_device();
    for (int i = 33; i < 43; i++)
      line[i] = i;
    for (int i = 8; i < 20; i++)
      grid[i / 4][i % 4] = i;
    if (none)
      *unused = 1;
  }
  for (int i = 0; i < 100; i++)
    EXPECT_EQUAL(line[i], i >= 33 && i < 43 ? i : 0);
  for (int row = 0; row < 6; row++)
    for (int column = 0; column < 4; column++)
      EXPECT_EQUAL(grid[row][column], row >= 2 && row < 5 ? 4 * row + column : 0);
  free(line);
}
