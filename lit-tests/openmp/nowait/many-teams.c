// `nowait` regions are started while the teams of earlier ones run. libomp crashes here if such
// teams run on its helper threads, as they do on the x86-64 device of LLVM's runtime.
// STOCK-UNSUPPORTED: host
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { regions = 8, rounds = 50, length = 10 };

int main(void) {
  int visits[regions][length] = {{0}};
  for (int round = 0; round < rounds; round++) {
    for (int region = 0; region < regions; region++) {
      int *row = visits[region];
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(2) map(row[0 : length]) \
    nowait
      for (int i = 0; i < length; i++) {
        require_device();
        row[i]++;
      }
    }
#pragma omp taskwait
  }
  for (int region = 0; region < regions; region++)
    for (int i = 0; i < length; i++)
      EXPECT_EQUAL(visits[region][i], rounds);
}
