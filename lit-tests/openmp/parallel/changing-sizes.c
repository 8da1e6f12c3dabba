// Successive parallel regions of different sizes in one kernel.
// For NVIDIA, Clang makes the barrier of `single` one of the whole block, which the idle threads
// pair with a later one.
// XFAIL: clang18-or-later && cuda
// FAILS-WITH: members\[round\] is|write of 4 bytes .* at offset 24|access outside mapped data
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { rounds = 6 };

int main(void) {
  int wanted[rounds] = {4, 1, 7, 2, 8, 3}, size[rounds], members[rounds] = {0};
#pragma omp target map(to : wanted) map(from : size) map(tofrom : members)
  for (int round = 0; round < rounds; round++) {
#pragma omp parallel num_threads(wanted[round])
    {
      require_device();
#pragma omp atomic
      members[round] += 1 << omp_get_thread_num();
#pragma omp single
      size[round] = omp_get_num_threads();
    }
  }
  for (int round = 0; round < rounds; round++) {
    EXPECT(size[round] >= 1 && size[round] <= wanted[round]);
    EXPECT_EQUAL(members[round], (1 << size[round]) - 1);
  }
}
