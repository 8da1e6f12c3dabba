// A static schedule deals chunks to the threads in turn.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 100, chunk = 3 };

int main(void) {
  int owner[length], threads = 0;
#pragma omp target parallel map(from : owner, threads)
  {
    require_device();
#pragma omp single nowait
    threads = omp_get_num_threads();
#pragma omp for schedule(static, chunk)
    for (int i = 0; i < length; i++)
      owner[i] = omp_get_thread_num();
  }
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(owner[i], i / chunk % threads);
}
