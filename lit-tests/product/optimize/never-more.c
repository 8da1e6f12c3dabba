// No loop needs more warp instructions than before. Each of these does work once for a thread that
// would take quadratic time if it were done for every iteration.
// RUN: %compile
// RUN: for case in invariant-call row-call cursor short-circuit triangle; do \
// RUN:   GANGWAY_SIM_CALL_COUNTS=before %run -- %t $case >plain && \
// RUN:   GANGWAY_SIM_CALL_COUNTS=after %run --optimize -- %t $case | diff - plain && \
// RUN:   awk -v times=1 -f %S/Inputs/gains.awk before after || exit; done

#include "check.h"

#include <string.h>

enum { side = 64, n = side * side };
static double in[n + 1], out[n];

#pragma omp declare target
__attribute__((noinline)) static double sum_of(const double *values, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += values[i];
  return sum;
}
#pragma omp end declare target

__attribute__((noipa)) static void run(const char *name, int m) {
  const int count = m * m;
  int cursor = 0, is_found = 0;
  if (strcmp(name, "invariant-call") == 0) {
#pragma omp target parallel
    {
      const double total = sum_of(in, count);
#pragma omp for nowait
      for (int i = 0; i < count; i++)
        out[i] = in[i] / total;
    }
  } else if (strcmp(name, "row-call") == 0) {
#pragma omp target teams distribute parallel for simd collapse(2)
    for (int i = 0; i < m; i++)
      for (int j = 0; j < m; j++)
        out[i * m + j] = j + sum_of(in + i, m);
  } else if (strcmp(name, "cursor") == 0) {
#pragma omp target teams distribute parallel for firstprivate(cursor)
    for (int i = 0; i < count; i++) {
      while (in[cursor + 1] <= i * 0.5)
        cursor++;
      out[i] = cursor;
    }
  } else if (strcmp(name, "short-circuit") == 0) {
#pragma omp target teams distribute parallel for reduction(|| : is_found)
    for (int i = 0; i < count; i++)
      is_found = is_found || sum_of(in + i % 8, count / 8) > 0;
    out[0] = is_found;
  } else {
#pragma omp target teams distribute parallel for collapse(2)
    for (int i = 0; i < m; i++)
      for (int j = i; j < m; j++)
        out[i * m + j] = in[i] + j;
  }
  printf("%.10g\n", sum_of(out, count));
}

int main(int argc, char **argv) {
  EXPECT_EQUAL(argc, 2);
  for (int i = 0; i <= n; i++)
    in[i] = i;
#pragma omp target
  require_device();
  run(argv[1], side);
}
