// Threads fill large private arrays at once without touching each other's.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { jobs = 24, length = 1024 };

#pragma omp declare target
__attribute__((noipa)) static void fill(int *values, int step) {
  for (int i = 0; i < length; i++)
    values[i] = i * step;
}
#pragma omp end declare target

int main(void) {
  long sums[jobs];
#pragma omp target teams distribute parallel for num_teams(3) map(from : sums)
  for (int job = 0; job < jobs; job++) {
    require_device();
    int values[length];
    fill(values, job);
    long sum = 0;
    for (int i = 0; i < length; i++)
      sum += values[i];
    sums[job] = sum;
  }
  for (int job = 0; job < jobs; job++)
    EXPECT_EQUAL(sums[job], job * length * (length - 1) / 2);
}
