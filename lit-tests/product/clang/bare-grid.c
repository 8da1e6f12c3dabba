// An `ompx_bare` region runs on a grid of three dimensions. Clang 19 takes one number for each
// clause, so the others are put into the call of the runtime on its way.
// COMPILERS: clang
// VENDORS: cuda, hsa, host
// REQUIRES: clang19-or-later
// RUN: %compile -Wl,--wrap=__tgt_target_kernel
// RUN: %if host %{ not --crash %run -- %t 2>&1 | FileCheck %s --check-prefix=HOST %} %else %{ \
// RUN:   LIBOMPTARGET_INFO=16 %run -- %t 2>&1 | FileCheck %s %}
// RUN: not --crash %run -- %t too-many 2>&1 | FileCheck %s --check-prefix=LARGE

// CHECK: Launching kernel {{.*}} with [2,3,4] blocks and [8,5,3] threads
// CHECK: Launching kernel {{.*}} with [2,1,4] blocks and [8,5,1] threads
// HOST: cause: its teams or threads have more than one dimension
// LARGE: gangway: error:

#include "Inputs/kernel-call.h"
#include "check.h"

#if __has_include(<ompx.h>)
#include <ompx.h>
#else // for the linter, which has GCC's headers
int ompx_grid_dim(int), ompx_block_id(int), ompx_block_dim(int), ompx_thread_id(int);
#endif

enum { teams_across = 2, threads_across = 8, most = 2 * 3 * 4 * 8 * 5 * 3 };

static uint32_t wanted[4];

static void rewrite(struct KernelArguments *call) {
  call->teams[1] = wanted[0];
  call->teams[2] = wanted[1];
  call->threads[1] = wanted[2];
  call->threads[2] = wanted[3];
}

// Each thread visits the place that its six coordinates name. A dimension of 0 is left out.
static void check_grid(int team_rows, int team_planes, int thread_rows, int thread_planes) {
  const int given[] = {team_rows, team_planes, thread_rows, thread_planes};
  int total = teams_across * threads_across;
  for (int index = 0; index < 4; ++index) {
    wanted[index] = given[index];
    total *= given[index] != 0 ? given[index] : 1;
  }
  int visits[most] = {0};
#pragma omp target teams ompx_bare num_teams(teams_across) thread_limit(threads_across) map(visits)
  {
    require_device();
    int place = 0;
    for (int dimension = 0; dimension < 3; ++dimension) {
      place = place * ompx_grid_dim(dimension) + ompx_block_id(dimension);
      place = place * ompx_block_dim(dimension) + ompx_thread_id(dimension);
    }
    __atomic_fetch_add(&visits[place], 1, __ATOMIC_RELAXED);
  }
  for (int place = 0; place < most; ++place)
    EXPECT_EQUAL(visits[place], place < total);
}

int main(int count, char **arguments) {
  (void)arguments;
  if (count > 1)
    check_grid(1, 1, 32, 32);
  check_grid(3, 4, 5, 3);
  check_grid(0, 4, 5, 0);
}
