// The exit waits for another thread's construct, even one that has nothing on the device yet. A
// mapper holds the thread up at that point. Under GCC the compiler expands mappers.
// REQUIRES: clang
// RUN: %compile
// RUN: for case in region nowait enter-data; do %expect device -- %run -- %t $case || exit; done

#include "Inputs/regions.h"

#include <semaphore.h>

static sem_t is_held_up;

static int slow_count(void) {
  static int calls;
  if (__atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED) == 0) {
    sem_post(&is_held_up);
    usleep(100000);
  }
  return 1;
}

struct Result {
  int *places;
};
#pragma omp declare mapper(struct Result result) map(result, result.places[0 : slow_count()])

static const char *which;
static int places;

static void *run_construct(void *unused) {
  static struct Result result = {&places};
  if (strcmp(which, "enter-data") == 0) {
#pragma omp target enter data map(to : result)
    places = on_device;
  } else if (strcmp(which, "nowait") == 0) {
#pragma omp target map(tofrom : result) nowait
    *result.places = place();
#pragma omp taskwait
  } else {
#pragma omp target map(tofrom : result)
    *result.places = place();
  }
  sem_post(&is_held_up);
  for ((void)unused;;)
    pause();
}

/// It is older than first use, so NVIDIA's driver has shut down by now.
static void await_construct(void) {
  sem_wait(&is_held_up);
  finish(places);
}

int main(int argc, char **argv) {
  CHECK(argc, 2);
  which = argv[1];
  atexit(await_construct);
  CHECK(add(), on_device);
  sem_init(&is_held_up, 0, 0);
  start(run_construct, NULL);
  sem_wait(&is_held_up);
}
