// Serves the plain loops to bench/run: OpenMP as users write it, without `simd`. It is a program
// apart from worker.c because GCC's kernels all get the registers of their program's hungriest.

#include "cases/plain-loops.h"
#include "cases/require-device.h"

static void put_squares_on_device(void) {
  long n = square_elements();
  double *a = squares.a, *b = squares.b, *c = squares.c;
#pragma omp target enter data map(to : a[0 : n], b[0 : n], c[0 : n])
}

static void take_squares_off_device(void) {
  long n = square_elements();
  double *a = squares.a, *b = squares.b, *c = squares.c;
#pragma omp target exit data map(from : a[0 : n]) map(release : b[0 : n], c[0 : n])
}

static void triad_region(void) {
  int n = (int)square_elements();
  double *a = squares.a, *b = squares.b, *c = squares.c, s = factor;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    a[i] = b[i] + s * c[i];
}

static void dot_region(void) {
  int n = (int)square_elements();
  double *b = squares.b, *c = squares.c, sum = totals.sum;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += b[i] * c[i];
  totals.sum = sum;
}

static void stencil_region(void) {
  int n = (int)size;
  double *a = squares.a, *b = squares.b, s = factor;
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 1; i < n - 1; i++) {
    for (int j = 1; j < n - 1; j++) {
      int at = i * n + j;
      a[at] = b[at] + s * (b[at - n] + b[at + n] + b[at - 1] + b[at + 1] - 4 * b[at]);
    }
  }
}

static void jacobi_region(void) {
  int n = (int)size;
  double *a = squares.a, *b = squares.b, source = factor, change = totals.most;
#pragma omp target teams distribute parallel for collapse(2) reduction(max : change)
  for (int i = 1; i < n - 1; i++) {
    for (int j = 1; j < n - 1; j++) {
      int at = i * n + j;
      a[at] = 0.25 * (b[at - n] + b[at + n] + b[at - 1] + b[at + 1] + source);
      double difference = fabs(a[at] - b[at]);
      change = difference > change ? difference : change;
    }
  }
  totals.most = change;
}

static void reductions_region(void) {
  int n = (int)square_elements();
  double *b = squares.b, sum = totals.sum, sum_of_squares = totals.squares;
  double least = totals.least, most = totals.most;
#pragma omp target teams distribute parallel for reduction(+ : sum, sum_of_squares)                \
    reduction(min : least) reduction(max : most)
  for (int i = 0; i < n; i++) {
    sum += b[i];
    sum_of_squares += b[i] * b[i];
    least = b[i] < least ? b[i] : least;
    most = b[i] > most ? b[i] : most;
  }
  totals = (struct Totals){sum, sum_of_squares, least, most};
}

static void libm_region(void) {
  int n = (int)square_elements();
  double *a = squares.a, *b = squares.b, *c = squares.c, s = factor;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    a[i] = s * (exp(-b[i]) + log(c[i]) + sqrt(fmax(b[i], c[i])));
}

static const struct Case cases[] = {PLAIN_LOOP_CASES, {0}};

int main(void) {
  require_device();
  serve(cases);
  return 0;
}
