// Four host threads launch one kernel at once, with different numbers of teams.
// GCC's gcn plugin lets the kernels overlap, though they keep their number of teams in one device
// variable. That is a race, which with GCC 16 gives wrong sums on most runs.
// STOCK-UNSUPPORTED: gcc && hsa
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 96 };

int main(void) {
#pragma omp parallel for num_threads(4)
  for (int thread = 0; thread < 4; thread++) {
    int values[length] = {0};
    for (int pass = 0; pass < 8; pass++) {
#pragma omp target teams distribute parallel for num_teams(thread + 1) map(tofrom : values)
      for (int i = 0; i < length; i++) {
        require_device();
        values[i] += thread * 1000 + i;
      }
    }
    for (int i = 0; i < length; i++)
      EXPECT_EQUAL(values[i], 8 * (thread * 1000 + i));
  }
}
