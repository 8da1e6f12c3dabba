// Ordinary programs that are right only if the host and each device have their own copy of a
// `declare target` variable, or if the host does all the work.
#include "answer.h"

enum { length = 8 << 10, rounds = 3 };

#pragma omp declare target
int total = 100;
struct {
  double weights[length];
  int *cell;
} large;
#pragma omp end declare target

static int variables(void) {
  int places = 0;
  int cell[1] = {1};
  total += 20;
  large.weights[length - 1] = 10;
  large.cell = cell;
#pragma omp target update to(total, large)
#pragma omp target data map(tofrom : cell)
  for (int round = 1; round <= rounds; ++round) {
#pragma omp target map(tofrom : places)
    {
      if (round == 1)
        large.cell = cell;
      total += round;
      *large.cell += (int)large.weights[length - 1];
      places |= place();
    }
  }
#pragma omp target update from(total)
  CHECK(total, 126);
  CHECK(large.cell == cell, 1);
  CHECK(cell[0], 31);
  return places;
}

/// Each device is told where its share of 0 to 99 starts.
static int devices(void) {
  const int count = devices_or_host();
  int places = 0;
  int sum = 0;
  for (int device = 0; device < count; ++device) {
    total = device * 100 / count;
#pragma omp target update to(total) device(device)
  }
  for (int device = 0; device < count; ++device) {
#pragma omp target map(tofrom : sum, places) device(device)
    {
      for (int i = 0; i < 100 / count; ++i)
        sum += total + i;
      places |= place();
    }
  }
  CHECK(sum, 4950);
  return places;
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {{"variables", variables}, {"devices", devices}};
  return RUN_CASE(cases, argv);
}
