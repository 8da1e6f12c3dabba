// The device's control variables come from the environment, and each team has low-latency memory of
// its own.
// REQUIRES: gcc14-or-later
// libgomp passes the limits to a plugin only for a region with a `device` clause, and GCC's own
// plugins rely on that.
// STOCK-XFAIL: cuda || hsa
// FAILS-WITH: threads >= 1 && threads <= 2 is false
// RUN: %compile
// RUN: OMP_NUM_TEAMS=9 OMP_NUM_TEAMS_DEV=3 OMP_TEAMS_THREAD_LIMIT_ALL=2 %run -- %t

#include "check.h"

int main(void) {
  int most_teams = 0;
  int thread_limit = 0;
#pragma omp target map(from : most_teams, thread_limit)
  {
    require_device();
    most_teams = omp_get_max_teams();
    thread_limit = omp_get_teams_thread_limit();
  }
  EXPECT_EQUAL(most_teams, 3);
  EXPECT_EQUAL(thread_limit, 2);

  int teams = 0;
  int threads = 0;
#pragma omp target teams reduction(max : teams, threads)
#pragma omp parallel reduction(max : teams, threads)
  {
    teams = omp_get_num_teams();
    threads = omp_get_num_threads();
  }
  EXPECT(teams >= 1 && teams <= 3);
  EXPECT(threads >= 1 && threads <= 2);

  int sums[3] = {0};
#pragma omp target teams distribute num_teams(3) map(tofrom : sums)
  for (int team = 0; team < 3; team++) {
    // Without a fallback, a device that was launched with no such memory gives NULL.
    const omp_alloctrait_t traits[] = {{omp_atk_access, omp_atv_cgroup},
                                       {omp_atk_fallback, omp_atv_null_fb}};
    const omp_allocator_handle_t allocator = omp_init_allocator(omp_low_lat_mem_space, 2, traits);
    int *cells = omp_alloc(100 * sizeof *cells, allocator);
    if (cells == NULL)
      continue;
#pragma omp parallel for
    for (int i = 0; i < 100; i++)
      cells[i] = team + i;
    for (int i = 0; i < 100; i++)
      sums[team] += cells[i];
    omp_free(cells, allocator);
    omp_destroy_allocator(allocator);
  }
  for (int team = 0; team < 3; team++)
    EXPECT_EQUAL(sums[team], 4950 + 100 * team);
}
