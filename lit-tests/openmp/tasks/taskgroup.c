// A task group waits for the children of its tasks too.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int finished = 0, at_end = 0;
#pragma omp target parallel map(tofrom : finished, at_end)
#pragma omp single
  {
#pragma omp taskgroup
    for (int parent = 0; parent < 4; parent++) {
#pragma omp task
      for (int child = 0; child < 5; child++) {
#pragma omp task
        {
          require_device();
#pragma omp atomic
          finished++;
        }
      }
    }
    at_end = finished;
  }
  EXPECT_EQUAL(at_end, 20);
}
