// A long loop gets whole waves of teams, unless the program could notice or the user has chosen.
// The software devices have two multiprocessors, which hold 20 teams of three warps, or 32 of two
// waves. LLVM's runtime would launch 64 and 8.
// COMPILERS: clang
// VENDORS: cuda, hsa
// UNSUPPORTED: clang16
// RUN: %compile
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run --log debug -- %t 2>&1 | FileCheck %s --check-prefix=%{vendor}
// RUN: %if cuda %{ grep -x 'cuOccupancyMaxActiveBlocksPerMultiprocessor 2' counts %} %else %{ true %}
// cuda-COUNT-2: : 80 blocks of 96 threads
// cuda: : 2 blocks of 96 threads
// cuda: : 60 blocks of 96 threads
// hsa-COUNT-2: : 32 blocks of 96 threads
// hsa: : 2 blocks of 96 threads
//
// RUN: OMP_NUM_TEAMS=1000 %run --log debug -- %t 2>&1 | FileCheck %s --check-prefix=STOCK
// RUN: %if cuda %{ %run --log debug --fault cuOccupancyMaxActiveBlocksPerMultiprocessor:INVALID_VALUE -- %t 2>&1 | FileCheck %s --check-prefix=STOCK %} %else %{ true %}
// RUN: %compile -DSEES_TEAMS
// RUN: %run --log debug -- %t 2>&1 | FileCheck %s --check-prefix=STOCK
// STOCK-COUNT-2: : {{64|8}} blocks of
// STOCK: : 2 blocks of
// STOCK: : {{64|8}} blocks of

#include "check.h"

enum { count = 9000 };
static int values[count];

static void add(int length, int threads) {
#pragma omp target teams distribute parallel for num_threads(threads) map(tofrom : values)
  for (int i = 0; i < length; i++) {
#ifdef SEES_TEAMS
    values[i] += omp_get_team_num() < 0;
#endif
    values[i] += !omp_is_initial_device();
  }
}

int main(void) {
  const int threads = 96;
  add(count, threads);
  add(count, threads);
  add(2 * threads, threads);
  int sum = 0;
#pragma omp target teams distribute parallel for num_threads(threads) reduction(+ : sum)
  for (int i = 0; i < count; i++)
    sum += values[i];
  EXPECT_EQUAL(sum, 2 * count + 2 * threads);
}
