// One plugin runs the programs of GCC 12 to 16 under each libgomp that accepts them.
// REQUIRES: gcc16
// VENDORS: cuda, hsa
// RUN: bash %S/Inputs/each-release %gangway %{vendor} "$(dirname %{cc})/../.." %s -I %{headers} > pairs
// RUN: count 18 < pairs

#include "check.h"

int offset = 1;
#pragma omp declare target(offset)

int main(void) {
  offset = 2;
#pragma omp target update to(offset) device(1)
  long sum = 0;
  int number = -1;
#pragma omp target teams distribute parallel for device(1) num_teams(3) thread_limit(2)            \
    reduction(+ : sum) reduction(max : number)
  for (int i = 0; i < 100; ++i) {
    require_device();
    sum += i + offset;
    number = omp_get_device_num();
  }
  EXPECT_EQUAL(sum, 5150);
  EXPECT_EQUAL(number, 1);
}
