// Synchronous regions of two host threads each have the device's whole heap.
// RUN: %compile -fno-openmp -fopenacc -pthread
// RUN: %run -- %t

#include "check.h"

#include <openacc.h>
#include <pthread.h>

static pthread_barrier_t barrier;

static void *allocate_often(void *unused) {
  for (int round = 0; round < 4; round++) {
    int has_memory = 0;
    pthread_barrier_wait(&barrier);
#pragma acc parallel num_gangs(1) copyout(has_memory)
    {
      volatile char *memory = malloc(5 << 20);
      has_memory = memory != NULL && acc_on_device(acc_device_nvidia);
      for (int index = 0; has_memory && index < 200000; index++)
        memory[index] = 1;
      free((void *)memory);
    }
    EXPECT(has_memory);
  }
  return unused;
}

int main(void) {
  pthread_t other;
  pthread_barrier_init(&barrier, NULL, 2);
  EXPECT_EQUAL(pthread_create(&other, NULL, allocate_often, NULL), 0);
  allocate_often(NULL);
  pthread_join(other, NULL);
}
