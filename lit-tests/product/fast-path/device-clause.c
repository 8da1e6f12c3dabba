// A `device` clause costs no further wait, unless a region can change the control variables that
// libgomp then fetches.
// REQUIRES: gcc14-or-later
// RUN: waits() { GANGWAY_SIM_CALL_COUNTS=counts %run -- %t $1 && sed -n 's/^waits //p' counts; }
// RUN: export OMP_NUM_TEAMS_DEV=2
// RUN: %compile -DTEAMS=2
// RUN: few=$(waits 4) && many=$(waits 24) && test $((many - few)) = 20
// RUN: %compile -DTEAMS=3 -DSETS_TEAMS
// RUN: %run -- %t 2

#include "check.h"

int main(int argc, char **argv) {
  (void)argc;
#ifdef SETS_TEAMS
#pragma omp target device(0)
  omp_set_num_teams(TEAMS);
#endif
  for (int round = atoi(argv[1]); round > 0; --round) {
    int teams = 0;
#pragma omp target teams device(0) thread_limit(1) map(from : teams)
    if (omp_get_team_num() == 0) {
      require_device();
      teams = omp_get_num_teams();
    }
    EXPECT_EQUAL(teams, TEAMS);
  }
}
