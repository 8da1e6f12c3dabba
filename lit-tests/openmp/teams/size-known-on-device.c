// The number of teams comes from a value that only the device holds.
// Before GCC 15 a kernel for AMD has no more teams than were launched. Not knowing the number, a
// plugin launches one a compute unit, and the software device has two.
// XFAIL: gcc && hsa-simulator && !gcc15-or-later
// FAILS-WITH: league is 2, not 3
// Clang evaluates the clause on the host, as OpenMP allows.
// UNSUPPORTED: clang
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int wanted = 1, league = 0;
#pragma omp target data map(to : wanted)
  {
#pragma omp target map(alloc : wanted)
    {
      require_device();
      wanted = 3;
    }
#pragma omp target map(alloc : wanted) map(from : league)
#pragma omp teams num_teams(wanted : wanted)
    if (omp_get_team_num() == 0)
      league = omp_get_num_teams();
  }
  EXPECT_EQUAL(league, 3);
}
