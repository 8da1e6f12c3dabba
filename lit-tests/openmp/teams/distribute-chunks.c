// `dist_schedule` deals chunks to the teams in turn.
// RUN: %compile
// RUN: %run -- %t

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
