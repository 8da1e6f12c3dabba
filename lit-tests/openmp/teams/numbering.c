// Each team runs once and knows its number and the size of the league.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { most = 7 };

int main(void) {
  int visits[most] = {0}, league[most] = {0};
#pragma omp target teams num_teams(most) map(tofrom : visits, league)
  {
    require_device();
    visits[omp_get_team_num()]++;
    league[omp_get_team_num()] = omp_get_num_teams();
  }
  EXPECT(league[0] >= 1 && league[0] <= most);
  for (int team = 0; team < most; team++) {
    EXPECT_EQUAL(visits[team], team < league[0]);
    EXPECT_EQUAL(league[team], team < league[0] ? league[0] : 0);
  }
}
