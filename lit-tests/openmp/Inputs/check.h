/// What the C and C++ programs check with. A failed check ends the program.
#pragma once

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
/// For `num_teams`. Clang knows no lower bound, and takes the upper one for both.
#define EXACTLY(teams) (teams)
#define noipa noinline
#else
#define EXACTLY(teams) (teams) : (teams)
#endif

#pragma omp declare target
/// Called inside a region: aborts if the region fell back to the host.
static inline void require_device(void) {
  // Clang's device code has no `abort`.
  if (omp_is_initial_device())
#ifdef __clang__
    __builtin_trap();
#else
    abort();
#endif
}
#pragma omp end declare target

// The checks below are for the host.

#define EXPECT(condition) expect_at(__LINE__, #condition, (condition))
#define EXPECT_EQUAL(actual, expected)                                                             \
  do {                                                                                             \
    __typeof__(expected) wanted_ = (expected);                                                     \
    expect_close_at(__LINE__, #actual, (actual), wanted_, 0);                                      \
  } while (0)
/// `tolerance` is relative to `expected`.
#define EXPECT_CLOSE(actual, expected, tolerance)                                                  \
  expect_close_at(__LINE__, #actual, (actual), (expected), (tolerance))

static inline void expect_at(int line, const char *text, int holds) {
  if (holds)
    return;
  fprintf(stderr, "line %d: %s is false\n", line, text);
  exit(1);
}

// An x86-64 long double holds every 64-bit integer and every double exactly.
static inline void expect_close_at(int line, const char *text, long double actual,
                                   long double expected, long double tolerance) {
  if (actual == expected ||
      __builtin_fabsl(actual - expected) <= tolerance * __builtin_fabsl(expected))
    return;
  fprintf(stderr, "line %d: %s is %.20Lg, not %.20Lg\n", line, text, actual, expected);
  exit(1);
}
