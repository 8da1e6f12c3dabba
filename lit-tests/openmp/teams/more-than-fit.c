// A league larger than any device holds at once still runs every team.
// GCC 14's gcn plugin launches at most two teams a compute unit, and its kernels run no more.
// STOCK-XFAIL: hsa && gcc14
// FAILS-WITH: seen\[team\] is \d+, not 2000
// RUN: %compile
// On the x86-64 device, libomp makes no more teams than there are cores unless it is told to.
// RUN: %if host %{ KMP_TEAMS_THREAD_LIMIT=2000 %} %run -- %t

#include "check.h"

enum { teams = 2000 };

int main(void) {
  int seen[teams] = {0};
#pragma omp target teams num_teams(EXACTLY(teams)) thread_limit(1) map(tofrom : seen)
  {
    require_device();
    seen[omp_get_team_num()] += omp_get_num_teams();
  }
  for (int team = 0; team < teams; team++)
    EXPECT_EQUAL(seen[team], teams);
}
