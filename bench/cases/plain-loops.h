// The data and the checks of the plain loops, which plain-loops.c has in OpenMP and
// plain-loops-by-hand.h in PTX. Each loop works on squares of `size` by `size` doubles, which stay
// on the device: it reads b and c, and writes a or reduces.
#pragma once

#include "serve.h"

#include <math.h>

struct Squares {
  double *a, *b, *c;
};

/// What a loop reduces into. Each region starts from the values of `next_region`.
struct Totals {
  double sum, squares, least, most;
};

static struct Squares squares;
static struct Totals totals;
/// Differs in each region, so that the last one's results can't be left over from another.
static double factor;

// The file that includes this one defines these.
static void put_squares_on_device(void);
/// Copies a to the host, and frees the device's memory.
static void take_squares_off_device(void);
static void triad_region(void);
static void dot_region(void);
static void stencil_region(void);
static void jacobi_region(void);
static void reductions_region(void);
static void libm_region(void);

static long square_elements(void) { return size * size; }

/// From 1 to 2, with no pattern that would hide a wrong index.
static double scrambled(unsigned long number) {
  number = (number + 1) * 0x9e3779b97f4a7c15;
  number = (number ^ number >> 32) * 0x9e3779b97f4a7c15;
  return 1 + (double)(number >> 32) * 0x1p-32;
}

static double b_at(long at) { return scrambled(2 * at); }

static double c_at(long at) { return scrambled(2 * at + 1); }

static void open_squares(void) {
  if (size < 3 || size > 1 << 15)
    fail("a square's side must be from 3 to 32768");
  size_t bytes = square_elements() * sizeof(double);
  squares = (struct Squares){allocate(bytes), allocate(bytes), allocate(bytes)};
  for (long at = 0; at < square_elements(); at++) {
    squares.b[at] = b_at(at);
    squares.c[at] = c_at(at);
  }
  put_squares_on_device();
  // Now only the device has the inputs, so a loop that runs on the host gets wrong results.
  memset(squares.b, 0, bytes);
  memset(squares.c, 0, bytes);
  factor = 0;
}

static void next_region(void) { totals = (struct Totals){++factor, 0, INFINITY, 0}; }

/// The tolerance allows for fused operations and for sums in any order. It is far below the share
/// of one element in a sum.
static void expect_near(double found, long double expected) {
  expect(fabsl(found - expected) <= 1e-11 * fmaxl(fabsl(expected), 1));
}

/// Checks all of a, and frees the squares.
static void close_squares(double (*expected_at)(long at)) {
  take_squares_off_device();
  for (long at = 0; at < square_elements(); at++)
    expect_near(squares.a[at], expected_at(at));
  free(squares.a);
  free(squares.b);
  free(squares.c);
}

static int is_interior(long at) {
  return at / size > 0 && at / size < size - 1 && at % size > 0 && at % size < size - 1;
}

static double neighbours_of(long at) {
  return b_at(at - size) + b_at(at + size) + b_at(at - 1) + b_at(at + 1);
}

static double untouched_at(long at) {
  (void)at;
  return 0;
}

static double triad_at(long at) { return b_at(at) + factor * c_at(at); }

static double stencil_at(long at) {
  return is_interior(at) ? b_at(at) + factor * (neighbours_of(at) - 4 * b_at(at)) : 0;
}

static double jacobi_at(long at) {
  return is_interior(at) ? 0.25 * (neighbours_of(at) + factor) : 0;
}

static double libm_at(long at) {
  return factor * (exp(-b_at(at)) + log(c_at(at)) + sqrt(fmax(b_at(at), c_at(at))));
}

static void check_triad(void) { close_squares(triad_at); }

static void check_dot(void) {
  long double sum = factor;
  for (long at = 0; at < square_elements(); at++)
    sum += b_at(at) * c_at(at);
  expect_near(totals.sum, sum);
  close_squares(untouched_at);
}

static void check_stencil(void) { close_squares(stencil_at); }

static void check_jacobi(void) {
  double change = 0;
  for (long at = 0; at < square_elements(); at++)
    if (is_interior(at))
      change = fmax(change, fabs(jacobi_at(at) - b_at(at)));
  expect_near(totals.most, change);
  close_squares(jacobi_at);
}

static void check_reductions(void) {
  long double sum = factor, sum_of_squares = 0;
  double least = INFINITY, most = 0;
  for (long at = 0; at < square_elements(); at++) {
    double value = b_at(at);
    sum += value;
    sum_of_squares += value * value;
    least = fmin(least, value);
    most = fmax(most, value);
  }
  expect_near(totals.sum, sum);
  expect_near(totals.squares, sum_of_squares);
  expect(totals.least == least && totals.most == most);
  close_squares(untouched_at);
}

static void check_libm(void) { close_squares(libm_at); }

// Each case has an `open` of its own, because cases with the same one would share the squares.
#define DEFINE_PLAIN_LOOP(name)                                                                    \
  static void open_plain_##name(void) { open_squares(); }                                          \
  static void run_plain_##name(long regions) {                                                     \
    for (long done = 0; done < regions; done++) {                                                  \
      next_region();                                                                               \
      name##_region();                                                                             \
    }                                                                                              \
  }

DEFINE_PLAIN_LOOP(triad)
DEFINE_PLAIN_LOOP(dot)
DEFINE_PLAIN_LOOP(stencil)
DEFINE_PLAIN_LOOP(jacobi)
DEFINE_PLAIN_LOOP(reductions)
DEFINE_PLAIN_LOOP(libm)

#define PLAIN_LOOP_CASE(name)                                                                      \
  {"plain-" #name, open_plain_##name, .run = run_plain_##name, .close = check_##name}
#define PLAIN_LOOP_CASES                                                                           \
  PLAIN_LOOP_CASE(triad), PLAIN_LOOP_CASE(dot), PLAIN_LOOP_CASE(stencil), PLAIN_LOOP_CASE(jacobi), \
      PLAIN_LOOP_CASE(reductions), PLAIN_LOOP_CASE(libm)
