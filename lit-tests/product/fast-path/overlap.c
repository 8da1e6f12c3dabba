// Regions from several threads, and `nowait` regions, run at the same time: each kernel waits for
// all the others to have started, and for a copy that the host makes meanwhile.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// Kernels of one image from Clang 16 share its variables for reductions, so they take turns.
// UNSUPPORTED: clang16
// RUN: %compile
// RUN: timeout 120 %run -- %t threads
// Eight kernels and a copy need more hardware queues than either vendor gives by default.
// RUN: LIBOMPTARGET_AMDGPU_NUM_HSA_QUEUES=8 CUDA_DEVICE_MAX_CONNECTIONS=9 \
// RUN:   timeout 120 %run --overlap-nowait -- %t nowait
// RUN: timeout 120 %run -- %t reductions

#include "check.h"

#include <string.h>

// There is one more task than libomp has threads for.
enum { regions = 4, tasks = 8 };

#pragma omp declare target
static int meet(int *arrived, int expected) {
  int seen = 0;
  require_device();
#pragma omp atomic update
  ++*arrived;
  while (seen < expected) {
#pragma omp atomic read
    seen = *arrived;
  }
  return seen;
}
#pragma omp end declare target

static int counter[1];

static void from_threads(void) {
  int *arrived = counter;
#pragma omp parallel for num_threads(regions)
  for (int region = 0; region < regions; region++) {
    int seen = 0;
#pragma omp target map(alloc : arrived[0 : 1]) map(from : seen)
    seen = meet(arrived, regions);
    EXPECT_EQUAL(seen, regions);
  }
}

static void as_tasks(void) {
  int *arrived = counter;
  int seen[tasks] = {0}, seen_by_successor[tasks];
  for (int region = 0; region < tasks; region++) {
    int *mine = &seen[region];
#pragma omp target map(alloc : arrived[0 : 1]) map(from : mine[0 : 1]) nowait depend(out : *mine)
    *mine = meet(arrived, tasks + 1);
#pragma omp task depend(in : *mine) shared(seen_by_successor)
    seen_by_successor[region] = *mine;
  }
  while (counter[0] < tasks) {
#pragma omp target update from(counter)
  }
  counter[0]++;
#pragma omp target update to(counter)
#pragma omp taskwait
  for (int region = 0; region < tasks; region++)
    EXPECT_EQUAL(seen_by_successor[region], tasks + 1);
}

// A reduction over teams has a buffer and counters, which two kernels must not share.
static void with_reductions(void) {
  int *arrived = counter;
#pragma omp parallel for num_threads(regions)
  for (int region = 0; region < regions; region++) {
    int sum = 0;
#pragma omp target teams num_teams(EXACTLY(2)) thread_limit(1) reduction(+ : sum)                  \
    map(alloc : arrived[0 : 1])
    sum += (region + 1) * (omp_get_team_num() == 0 ? meet(arrived, regions) : 100);
    EXPECT_EQUAL(sum, (region + 1) * (regions + 100));
  }
}

int main(int count, char **arguments) {
  EXPECT_EQUAL(count, 2);
  // Later rounds find the kernel warm.
  for (int round = 0; round < 4; round++) {
    counter[0] = 0;
#pragma omp target data map(to : counter)
    {
      if (strcmp(arguments[1], "threads") == 0)
        from_threads();
      else if (strcmp(arguments[1], "nowait") == 0)
// libgomp needs a team for deferred regions, and libomp before 19 fails an assertion on this one.
#ifndef __clang__
#pragma omp parallel num_threads(1)
#endif
        as_tasks();
      else
        with_reductions();
    }
  }
}
