// Plain loops need a tenth of the warp instructions, and give the same answers.
// RUN: %compile
// DEFINE: %{counted} = GANGWAY_SIM_CALL_COUNTS
// DEFINE: %{gains} = %{counted}=before %run -- %t $case && \
// DEFINE:   %{counted}=after %run --optimize -- %t $case && \
// DEFINE:   awk -v times=$times -f %S/Inputs/gains.awk before after
// RUN: times=10; for case in triad dot stencil fmax reductions private-array search; do %{gains} || exit; done
//
// For a collapsed `simd` nest GCC sets up a pointer for each array in each row, which a lane then does
// for each iteration.
// RUN: times=8; for case in collapsed-simd cube loop; do %{gains} || exit; done
//
// With a limit on the threads, each lane has a chunk.
// RUN: export OMP_TEAMS_THREAD_LIMIT=4 times=2 case=reductions; %{gains}

#include "check.h"

#include <math.h>
#include <string.h>

enum { side = 240, n = side * side };
static double a[n], b[n], c[n];

#pragma omp declare target
__attribute__((noipa)) static void spread(double *parts, double value) {
  for (int part = 0; part < 4; part++)
    parts[part] = value + part;
}
#pragma omp end declare target

__attribute__((noipa)) static double run(const char *name, int m, int on_device) {
  const int count = m * m;
  double sum = 0, most = 0;
  long odd = 0;
#define LOOP(clauses) _Pragma(#clauses)
#define SPREAD(...) LOOP(omp target teams distribute parallel for __VA_ARGS__ if (target : on_device))
  if (strcmp(name, "triad") == 0) {
    SPREAD()
    for (int i = 0; i < count; i++)
      a[i] = b[i] + 3 * c[i];
  }
  if (strcmp(name, "dot") == 0) {
    SPREAD(reduction(+ : sum))
    for (int i = 0; i < count; i++)
      sum += b[i] * c[i];
  }
  if (strcmp(name, "stencil") == 0) {
    SPREAD(collapse(2))
    for (int i = 1; i < m - 1; i++)
      for (int j = 1; j < m - 1; j++)
        a[i * m + j] = b[i * m + j - 1] + b[i * m + j + 1] + b[i * m + j - m] + b[i * m + j + m];
  }
  if (strcmp(name, "collapsed-simd") == 0) {
    SPREAD(simd collapse(2))
    for (int i = 1; i < m - 1; i++)
      for (int j = 1; j < m - 1; j++)
        a[i * m + j] = b[i * m + j - 1] * c[i * m + j + 1] + b[i * m + j - m] * c[i * m + j + m];
  }
  if (strcmp(name, "cube") == 0) {
    SPREAD(simd collapse(3))
    for (int k = 0; k < m / 60; k++)
      for (int i = 0; i < m / 4; i++)
        for (int j = 0; j < m; j++)
          a[(k * (m / 4) + i) * m + j] = b[i * m + j] * c[k * m + j] + b[k * m + j] * c[i * m + j];
  }
  if (strcmp(name, "loop") == 0) {
#pragma omp target teams loop collapse(2) if (target : on_device)
    for (int i = 1; i < m - 1; i++)
      for (int j = 1; j < m - 1; j++)
        a[i * m + j] = b[i * m + j - 1] * c[i * m + j + 1] + b[i * m + j - m] * c[i * m + j + m];
  }
  if (strcmp(name, "fmax") == 0) {
    SPREAD(reduction(max : most))
    for (int i = 0; i < count; i++)
      most = fmax(most, b[i] * i);
  }
  if (strcmp(name, "reductions") == 0) {
    SPREAD(reduction(+ : sum, odd) reduction(max : most))
    for (int i = 0; i < count; i++)
      sum += b[i], odd += i & 1, most = c[i] * i > most ? c[i] * i : most;
  }
  if (strcmp(name, "private-array") == 0) {
    SPREAD()
    for (int i = 0; i < count; i++) {
      double parts[4];
      spread(parts, b[i]);
      a[i] = parts[i % 4];
    }
  }
  if (strcmp(name, "search") == 0) {
    SPREAD()
    for (int i = 0; i < count; i++) {
      int low = 0, high = count;
      while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (middle + b[middle] > i * 37 % count)
          high = middle;
        else
          low = middle;
      }
      a[i] = low;
    }
  }
  for (int i = 0; i < count; i++)
    sum += a[i] * (i % 11), a[i] = 0;
  return sum + most + (double)odd;
}

int main(int argc, char **argv) {
  EXPECT_EQUAL(argc, 2);
  for (int i = 0; i < n; i++)
    b[i] = i % 7, c[i] = i % 3;
#pragma omp target
  require_device();
  EXPECT_EQUAL(run(argv[1], side, 1), run(argv[1], side, 0));
}
