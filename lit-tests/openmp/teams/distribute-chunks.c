// `dist_schedule` deals chunks to the teams in turn.
// RUN: %compile
// On the x86-64 device, libomp makes no more teams than there are cores unless it is told to.
// RUN: %if host %{ KMP_TEAMS_THREAD_LIMIT=2000 %} %run -- %t

#include "check.h"

enum { length = 103, chunk = 4 };

int main(void) {
  int owner[length];
#pragma omp target teams distribute num_teams(EXACTLY(3)) dist_schedule(static, chunk)             \
    map(from : owner)
  for (int i = 0; i < length; i++) {
    require_device();
    owner[i] = omp_get_team_num();
  }
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(owner[i], i / chunk % 3);
}
