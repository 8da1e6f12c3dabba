// A `device` clause costs no further wait, unless the control variables that libgomp then fetches
// are set, by the environment or by a region.
// REQUIRES: gcc14-or-later
// RUN: waits() { GANGWAY_SIM_CALL_COUNTS=counts %run -- %t $1 8 8 && sed -n 's/^waits //p' counts; }
// RUN: %compile
// RUN: few=$(waits 4) && many=$(waits 24) && test $((many - few)) = 40
// RUN: export OMP_NUM_TEAMS_DEV=' +2' OMP_TEAMS_THREAD_LIMIT_ALL=3
// RUN: %run -- %t 2 2 3
// RUN: %compile -DSET_TEAMS=4
// RUN: %run -- %t 2 4 3

#include "check.h"

int main(int count, char **arguments) {
  EXPECT_EQUAL(count, 4);
#ifdef SET_TEAMS
#pragma omp target device(0)
  omp_set_num_teams(SET_TEAMS);
  int without_clause = 0;
#pragma omp target teams map(from : without_clause)
  if (omp_get_team_num() == 0)
    without_clause = omp_get_num_teams();
  EXPECT_EQUAL(without_clause, SET_TEAMS);
#endif
  for (int round = atoi(arguments[1]); round > 0; --round) {
    int teams = 0;
#pragma omp target teams device(0) map(from : teams)
    if (omp_get_team_num() == 0) {
      require_device();
      teams = omp_get_num_teams();
    }
    EXPECT_EQUAL(teams, atoi(arguments[2]));
    int threads = 0;
#pragma omp target teams num_teams(1) device(0) map(from : threads)
#pragma omp parallel
#pragma omp master
    threads = omp_get_num_threads();
    EXPECT_EQUAL(threads, atoi(arguments[3]));
  }
}
