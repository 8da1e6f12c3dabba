/// The regions of the tests of forks and exits. Each says where it ran, as answer.h has it.
#pragma once

#include "../../policy/Inputs/answer.h"

#include <pthread.h>
#include <unistd.h>

/// It needs nothing that is on the device, so it is right on the host too.
static inline int add(void) {
  int places = 0;
  int value = 41;
#pragma omp target map(tofrom : value, places)
  {
    ++value;
    places = place();
  }
  CHECK(value, 42);
  return places;
}

/// A count of which only the device has the current value.
struct Tally {
  int value;
  int expected;
};

static inline void keep(struct Tally *tally) {
  int *value = &tally->value;
#pragma omp target enter data map(to : value[0 : 1])
  (void)value;
}

static inline int count(struct Tally *tally) {
  int places = 0;
  int seen = 0;
  int *value = &tally->value;
#pragma omp target map(alloc : value[0 : 1]) map(from : seen, places)
  {
    seen = ++*value;
    places = place();
  }
  CHECK(seen, ++tally->expected);
  return places;
}

/// Leaves the host's copy stale again.
static inline void fetch(struct Tally *tally) {
  int *value = &tally->value;
#pragma omp target update from(value[0 : 1])
  CHECK(*value, tally->expected);
  *value = 0;
}

static inline void take_back(struct Tally *tally) {
  int *value = &tally->value;
#pragma omp target exit data map(from : value[0 : 1])
  CHECK(*value, tally->expected);
}

static inline void drop(struct Tally *tally) {
  int *value = &tally->value;
#pragma omp target exit data map(delete : value[0 : 1])
  (void)value;
}

/// Threads that run constructs for ever. `rounds` counts what they have done on the device.
static int rounds;

static inline void note_round(int places) {
  if (places == on_device)
    __atomic_add_fetch(&rounds, 1, __ATOMIC_RELAXED);
}

static inline void await_round(int number) {
  while (__atomic_load_n(&rounds, __ATOMIC_RELAXED) < number)
    usleep(100);
}

static inline void *keep_adding(void *unused) {
  for ((void)unused;;)
    note_round(add());
}

static inline void *keep_counting(void *unused) {
  struct Tally tally = {0, 0};
  (void)unused;
  for (keep(&tally);; fetch(&tally))
    note_round(count(&tally));
}

/// It stays in one region, which writes its place to `flag`.
static inline void *spin(void *flag) {
  volatile int *is_there = (volatile int *)flag;
#pragma omp target is_device_ptr(is_there)
  for (*is_there = place(); *is_there != 0;) {
  }
  CHECK(0, 1);
  return NULL;
}

static inline pthread_t start(void *(*function)(void *), void *argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, function, argument), 0);
  return thread;
}

/// Returns, with the places, once another thread is inside a region that never ends.
static inline int start_endless_region(void) {
  const int host = omp_get_initial_device();
  int places = 0;
  void *flag = omp_target_alloc(sizeof places, 0);
  omp_target_memcpy(flag, &places, sizeof places, 0, 0, 0, host);
  start(spin, flag);
  while (places == 0)
    omp_target_memcpy(&places, flag, sizeof places, 0, 0, host, 0);
  return places;
}
