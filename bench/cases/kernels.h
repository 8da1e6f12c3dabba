// Regions whose cost is the kernel's: a stream triad of `size` doubles, and the sweep of
// examples/jacobi.c on a plate of `size` by `size`.
#pragma once

#include "serve.h"

#include <math.h>

// Under GCC only `simd` uses the lanes of a warp. Under Clang each lane is a thread already.
#ifdef __clang__
#define LANES
#else
#define LANES simd
#endif

static double *sums, *addends, *factors;
static double scalar;

static void open_triad(void) {
  long n = size;
  double *a = sums = allocate(n * sizeof *a);
  double *b = addends = allocate(n * sizeof *b);
  double *c = factors = allocate(n * sizeof *c);
#pragma omp target enter data map(alloc : a[0 : n], b[0 : n], c[0 : n])
#pragma omp target teams distribute parallel for LANES map(alloc : b[0 : n], c[0 : n])
  for (long i = 0; i < n; i++)
    b[i] = c[i] = (double)i;
}

static void run_triad(long regions) {
  long n = size;
  double *a = sums, *b = addends, *c = factors;
  for (long done = 0; done < regions; done++) {
    double s = ++scalar;
#pragma omp target teams distribute parallel for LANES map(alloc : a[0 : n], b[0 : n], c[0 : n])
    for (long i = 0; i < n; i++)
      a[i] = b[i] + s * c[i];
  }
}

static void close_triad(void) {
  long n = size;
  double *a = sums, *b = addends, *c = factors;
#pragma omp target exit data map(from : a[0 : n]) map(release : b[0 : n], c[0 : n])
  for (long i = 0; i < n; i++)
    expect(a[i] == (scalar + 1) * (double)i);
  free(a);
  free(b);
  free(c);
}

/// The plate starts as a product of half sine waves, which each sweep only scales.
static double *plates[2], *wave;
static long sweeps;
static double last_change;

static void open_jacobi(void) {
  long n = size;
  wave = allocate(n * sizeof *wave);
  for (long i = 1; i < n - 1; i++)
    wave[i] = sin(M_PI * (double)i / (double)(n - 1));
  for (int side = 0; side < 2; side++) {
    double *plate = plates[side] = allocate(n * n * sizeof *plate);
    for (long at = 0; at < n * n; at++)
      plate[at] = wave[at / n] * wave[at % n];
#pragma omp target enter data map(to : plate[0 : n * n])
  }
  sweeps = 0;
}

static void run_jacobi(long regions) {
  int n = (int)size;
  for (long done = 0; done < regions; done++, sweeps++) {
    double *plate = plates[sweeps % 2], *next = plates[1 - sweeps % 2], change = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(max : change)               \
    map(alloc : plate[0 : n * n], next[0 : n * n])
    for (int i = 1; i < n - 1; i++) {
      for (int j = 1; j < n - 1; j++) {
        int at = i * n + j;
        next[at] = 0.25 * (plate[at - n] + plate[at + n] + plate[at - 1] + plate[at + 1]);
        double difference = fabs(next[at] - plate[at]);
        change = difference > change ? difference : change;
      }
    }
    last_change = change;
  }
}

static void close_jacobi(void) {
  long n = size;
  double decay = cos(M_PI / (double)(n - 1)), scale = pow(decay, (double)sweeps);
  double *plate = plates[sweeps % 2], *other = plates[1 - sweeps % 2];
#pragma omp target exit data map(from : plate[0 : n * n]) map(release : other[0 : n * n])
  for (long at = 0; at < n * n; at++)
    expect(fabs(plate[at] - scale * wave[at / n] * wave[at % n]) < 1e-10);
  expect(fabs(last_change - (scale / decay - scale) * wave[n / 2] * wave[n / 2]) < 1e-10);
  free(plate);
  free(other);
  free(wave);
}

// clang-format off
#define KERNEL_CASES \
  {"triad", open_triad, .run = run_triad, .close = close_triad}, \
  {"jacobi", open_jacobi, .run = run_jacobi, .close = close_jacobi}
// clang-format on
