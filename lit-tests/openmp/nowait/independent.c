// Independent `nowait` regions are all done after `taskwait`.
// On x86-64, LLVM's runtime may crash as in many-teams.c.
// STOCK-UNSUPPORTED: host
// RUN: %compile
// RUN: %run -- %t
// RUN: env GANGWAY_OVERLAP_NOWAIT=1 %run -- %t

#include "check.h"

enum { regions = 8, length = 50 };

int main(void) {
  int rows[regions][length];
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    for (int region = 0; region < regions; region++) {
      int *row = rows[region];
#pragma omp target teams distribute parallel for nowait map(from : row[0 : length])
      for (int i = 0; i < length; i++) {
        require_device();
        row[i] = region * 100 + i;
      }
    }
#pragma omp taskwait
    for (int region = 0; region < regions; region++)
      for (int i = 0; i < length; i++)
        EXPECT_EQUAL(rows[region][i], region * 100 + i);
  }
}
