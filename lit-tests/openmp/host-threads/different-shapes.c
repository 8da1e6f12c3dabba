// Regions that run at the same time, from threads and as `nowait` tasks, each keep their own numbers
// of teams and threads. GCC's device code stores both in variables that all its kernels share.
// GCC's plugin for AMD lets such kernels overlap. On x86-64, LLVM's runtime may crash as in
// nowait/many-teams.c.
// STOCK-UNSUPPORTED: (gcc && hsa) || host
// RUN: %compile
// On the x86-64 device, libomp would give no more teams than there are cores.
// RUN: env KMP_TEAMS_THREAD_LIMIT=16 GANGWAY_OVERLAP_NOWAIT=1 %run -- %t

#include "check.h"

enum { regions = 6, rounds = 3, length = 96 };

struct result {
  int visits[length];
  int teams[length];
  int threads[length];
};

static struct result results[regions];

// Pairs of regions have the same shape, and may overlap.
static int teams_of(int region) { return 2 + region / 2; }
static int threads_of(int region) { return 1 + region / 4; }

// Each pass asks anew how many there are.
#define REGION(...)                                                                                \
  struct result *result = &results[region];                                                        \
  const int teams = teams_of(region);                                                              \
  const int threads = threads_of(region);                                                          \
  *result = (struct result){{0}, {0}, {0}};                                                        \
  PRAGMA(omp target teams num_teams(EXACTLY(teams)) thread_limit(threads) map(result [0:1])        \
             __VA_ARGS__)                                                                          \
  for (int part = 0; part < length; part += length / 4) {                                          \
    PRAGMA(omp distribute parallel for)                                                            \
    for (int i = part; i < part + length / 4; i++) {                                               \
      require_device();                                                                            \
      result->visits[i]++;                                                                         \
      result->teams[i] = omp_get_num_teams();                                                      \
      result->threads[i] = omp_get_num_threads();                                                  \
    }                                                                                              \
  }
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

static void start(int region) { REGION(nowait) }
static void run(int region) { REGION() }

static void check(int region) {
  for (int i = 0; i < length; i++) {
    EXPECT_EQUAL(results[region].visits[i], 1);
    EXPECT_EQUAL(results[region].teams[i], teams_of(region));
    EXPECT(results[region].threads[i] >= 1 && results[region].threads[i] <= threads_of(region));
  }
}

int main(void) {
  for (int round = 0; round < rounds; round++) {
// libgomp needs a team for deferred regions, and libomp before 19 fails an assertion on this one.
#ifndef __clang__
#pragma omp parallel num_threads(1)
#endif
    {
      for (int region = 0; region < regions; region++)
        start(region);
#pragma omp taskwait
    }
    for (int region = 0; region < regions; region++)
      check(region);

#pragma omp parallel for num_threads(regions)
    for (int region = 0; region < regions; region++) {
      run(region);
      check(region);
    }
  }
}
