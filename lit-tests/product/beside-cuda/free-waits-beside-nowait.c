// LLVM's runtime waits for all streams in a free even while a `nowait` region is running.
// COMPILERS: clang
// RUN: %compile -pthread
// RUN: timeout 60 %run --shared-memory -- %t

#include "Inputs/library.h"

#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

static volatile int has_started;
static volatile int may_end;

/// Nothing tells when the free has begun. If it is late, the test is only weaker.
static void *end_region(void *unused) {
  usleep(300000);
  may_end = 1;
  return unused;
}

int main(void) {
  void *result = omp_target_alloc(1, 0);
  void *block = omp_target_alloc(16 << 10, 0);
  void *stream = new_stream(non_blocking);
  uintptr_t started = (uintptr_t)&has_started;
  uintptr_t end = (uintptr_t)&may_end;
#pragma omp target nowait firstprivate(started, end)
  {
    require_device();
    // A kernel that changes nothing would count as stuck.
    for (int turn = 1; *(volatile int *)end == 0; turn = turn % 1000 + 1)
      *(volatile int *)started = turn;
  }
  while (has_started == 0)
    usleep(1000);
  pthread_t thread;
  EXPECT_EQUAL(pthread_create(&thread, NULL, end_region, NULL), 0);

  queue_fill(stream, result, 7, 1);
  omp_target_free(block, 0);
  char value = 0;
  EXPECT_EQUAL(omp_target_memcpy(&value, result, 1, 0, 0, omp_get_initial_device(), 0), 0);
  EXPECT_EQUAL(value, 7);
  pthread_join(thread, NULL);
#pragma omp taskwait
}
