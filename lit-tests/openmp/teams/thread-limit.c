// `thread_limit` bounds the threads of every team, up to values that no device offers.
// LLVM 16's device runtime lacks a function for `masked`, so the link fails.
// XFAIL: clang16 && !host
// FAILS-WITH: (?i)undefined.*__kmpc_masked
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  const int limits[] = {1, 2, 5, 1000};
  for (int turn = 0; turn < 4; turn++) {
    int limit = limits[turn], threads[2] = {0}, arrived[2] = {0};
#pragma omp target teams num_teams(EXACTLY(2)) thread_limit(limit) map(tofrom : threads, arrived)
#pragma omp parallel
    {
      require_device();
#pragma omp atomic
      arrived[omp_get_team_num()]++;
#pragma omp masked
      threads[omp_get_team_num()] = omp_get_num_threads();
    }
    for (int team = 0; team < 2; team++) {
      EXPECT(threads[team] >= 1 && threads[team] <= limit);
      EXPECT_EQUAL(arrived[team], threads[team]);
    }
  }
}
