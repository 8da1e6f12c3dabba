/// How a program tells `expect` and the sweep what it computed, and where.
#pragma once

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { on_device = 1, on_host = 2 };

#pragma omp declare target
/// Called inside a region. The places of several regions are joined with `|`.
static inline int place(void) { return omp_is_initial_device() ? on_host : on_device; }
#pragma omp end declare target

#define CHECK(actual, expected) check_at(__LINE__, (actual), (expected))

/// Says so at once, since a later fatal error would not undo a wrong answer.
static inline void check_at(int line, long actual, long expected) {
  if (actual == expected)
    return;
  printf("wrong answer at line %d: %ld, not %ld\n", line, actual, expected);
  fflush(stdout);
}

/// With no device, the host has the number 0.
static inline int devices_or_host(void) {
  return omp_get_num_devices() > 0 ? omp_get_num_devices() : 1;
}

static inline int finish(int places) {
  const char *const names[] = {"nowhere", "device", "host", "both"};
  printf("right answer: %s\n", names[places]);
  return 0;
}

/// A program with several cases takes the name of one as its argument.
struct Case {
  const char *name;
  int (*run)(void); ///< returns the places
};

#define RUN_CASE(cases, argv) run_case(cases, sizeof(cases) / sizeof *(cases), (argv)[1])

static inline int run_case(const struct Case *cases, size_t count, const char *name) {
  for (size_t i = 0; i < count && name != NULL; ++i)
    if (strcmp(cases[i].name, name) == 0)
      return finish(cases[i].run());
  fprintf(stderr, "the argument names no case\n");
  return 2;
}
