// A declared reduction finds a maximum and its place.
// For NVIDIA, Clang 21 reads `best`, which is in global memory, as local memory.
// XFAIL: clang21 && cuda
// FAILS-WITH: read of 8 bytes .* beyond the thread's local memory
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

typedef struct {
  double value;
  long place;
  long count;
} Peak;

#pragma omp declare target
static Peak merge(Peak a, Peak b) {
  Peak higher = a.value > b.value ? a : b;
  higher.count = a.count + b.count;
  return higher;
}
#pragma omp end declare target

#pragma omp declare reduction(peak:Peak : omp_out = merge(omp_out, omp_in))                        \
    initializer(omp_priv = {-1e9, -1, 0})

int main(void) {
  Peak best = {-1e9, -1, 0};
#pragma omp target teams distribute parallel for num_teams(4) reduction(peak : best)
  for (int i = 0; i < 300; i++) {
    require_device();
    best = merge(best, (Peak){50.0 - (i - 123) * (i - 123), i, 1});
  }
  EXPECT(best.value == 50 && best.place == 123);
  EXPECT_EQUAL(best.count, 300);
}
