// One GPU's batch, whose release waits for a kernel, does not hold up a construct on another GPU.
// VENDORS: cuda
// RUN: %compile -pthread
// RUN: timeout 60 %run --devices 2 --shared-memory -- %t

#include "check.h"

#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

static int first[64];
static int second[64];
static int elsewhere = 7;
static volatile int has_started;
static volatile int may_end;

static void *hold_gpu(void *unused) {
  // Not const, or the compiler would see the variables in the region, and map them.
  uintptr_t started = (uintptr_t)&has_started;
  uintptr_t end = (uintptr_t)&may_end;
#pragma omp target device(0) firstprivate(started, end)
  {
    require_device();
    // A kernel that changes nothing would count as stuck.
    for (int turn = 1; *(volatile int *)end == 0; turn = turn % 1000 + 1)
      *(volatile int *)started = turn;
  }
  return unused;
}

static void *unmap(void *unused) {
#pragma omp target exit data map(from : first, second) device(0)
  return unused;
}

int main(void) {
#pragma omp target enter data map(to : first, second) device(0)
#pragma omp target enter data map(to : elsewhere) device(1)
  pthread_t threads[2];
  EXPECT_EQUAL(pthread_create(&threads[0], NULL, hold_gpu, NULL), 0);
  while (has_started == 0)
    usleep(1000);
  EXPECT_EQUAL(pthread_create(&threads[1], NULL, unmap, NULL), 0);
  // Nothing tells when that thread has begun to wait. If it is late, the test is only weaker.
  usleep(200000);
  elsewhere = 0;
#pragma omp target update from(elsewhere) device(1)
  may_end = 1;
  EXPECT_EQUAL(elsewhere, 7);
  pthread_join(threads[0], NULL);
  pthread_join(threads[1], NULL);
}
