// On AMD, --optimize gives each compute unit two teams if the registers allow it. All regions get
// the same number. The software device has two units.
// VENDORS: hsa
// UNSUPPORTED: gcc12
// RUN: %compile
// RUN: %run -- %t 2
// RUN: %run --optimize -- %t 4
// Two teams can't each have this much of a unit's LDS.
// RUN: GOMP_GCN_LOWLAT_POOL=40000 %run --optimize -- %t 2

#include "check.h"

int main(int count, char **words) {
  int teams = 0, others = 0;
#pragma omp target teams map(tofrom : teams)
  if (omp_get_team_num() == 0)
    teams = omp_get_num_teams();
#pragma omp target teams thread_limit(2) reduction(+ : others)
  others += 1;
  EXPECT_EQUAL(teams, atoi(words[count - 1]));
  EXPECT_EQUAL(others, teams);
}
