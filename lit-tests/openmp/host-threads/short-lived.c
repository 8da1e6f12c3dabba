// Threads that end soon take turns with data that an earlier one mapped.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <pthread.h>

static int total[1];

static void *add(void *amount) {
  int step = *(int *)amount;
  if (step == 1) {
#pragma omp target enter data map(to : total)
  }
#pragma omp target map(alloc : total)
  {
    require_device();
    total[0] = total[0] * 10 + step;
  }
  return NULL;
}

int main(void) {
  for (int step = 1; step <= 6; step++) {
    pthread_t thread;
    EXPECT_EQUAL(pthread_create(&thread, NULL, add, &step), 0);
    EXPECT_EQUAL(pthread_join(thread, NULL), 0);
  }
  EXPECT_EQUAL(total[0], 0);
#pragma omp target exit data map(from : total)
  EXPECT_EQUAL(total[0], 123456);
}
