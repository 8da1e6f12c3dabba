// The exit overtakes a thread whose `taskwait` starts or ends a deferred region. If libgomp finds
// the device closed, it crashes at the start, runs the region again on the host once its kernel has
// ended, and at the very end skips the copy of the results.
// REQUIRES: gcc
// RUN: %compile -O2
// RUN: for moment in 0 1 2 3; do %expect device -- %run --log off --overlap-nowait -- %t $moment data || exit; done
// RUN: for moment in 0 1 2 3; do %expect device -- %run --log off --overlap-nowait -- %t $moment empty || exit; done

#define _GNU_SOURCE
#include "Inputs/regions.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <stdbool.h>

/// The thread is held up before or after the first question, or before or after the second.
static int moments_left = -1;
static sem_t is_held_up;
static bool (*plugins_can_run)(void *);

static void pass_moment(void) {
  if (moments_left-- != 0)
    return;
  sem_post(&is_held_up);
  usleep(100000);
}

static bool can_run(void *region) {
  pass_moment();
  const bool answer = plugins_can_run(region);
  pass_moment();
  return answer;
}

/// AddressSanitizer looks up the C library's functions before its own `strcmp` works.
static bool is_same(const char *one, const char *other) {
  while (*one != 0 && *one == *other)
    one++, other++;
  return *one == *other;
}

/// Gives libgomp the function above. Other lookups end in a tail call, which keeps their caller.
void *dlsym(void *handle, const char *name) {
  void *(*const real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  if (!is_same(name, "GOMP_OFFLOAD_can_run"))
    return real(handle, name);
  plugins_can_run = real(handle, name);
  return can_run;
}

static void *run_region(void *unused) {
#pragma omp parallel num_threads(1)
  {
    int where = 0;
    // The dependence keeps the region from starting inside its own construct.
#pragma omp task depend(out : where) shared(where)
    where = 0;
#pragma omp target map(tofrom : where) nowait depend(inout : where)
    where += place();
#pragma omp taskwait
    CHECK(where, on_device);
  }
  return unused;
}

static int places;

/// It is older than first use, and gives the thread time to go wrong.
static void linger(void) {
  usleep(300000);
  finish(places);
}

int main(int argc, char **argv) {
  CHECK(argc, 3);
  atexit(linger);
  static struct Tally tally;
  if (strcmp(argv[2], "data") == 0)
    keep(&tally);
  places = add();
  moments_left = atoi(argv[1]);
  sem_init(&is_held_up, 0, 0);
  start(run_region, NULL);
  sem_wait(&is_held_up);
}
