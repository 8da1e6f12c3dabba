// A device object is constructed before the first region, and destroyed when the program ends.
// REQUIRES: gcc15-or-later
// RUN: %compile
// RUN: %run -- %t >output
// RUN: FileCheck %s --input-file output
// CHECK: end of main
// CHECK: destroyed on the device with 43
// CHECK-NOT: destroyed on the device

#include "check.h"

#pragma omp declare target
struct Counter {
  int value;
  Counter() : value(omp_is_initial_device() ? 7 : 42) {}
  ~Counter() {
    if (!omp_is_initial_device())
      printf("destroyed on the device with %d\n", value);
  }
};
Counter counter;
#pragma omp end declare target

int main() {
  int seen = 0;
#pragma omp target map(from : seen)
  {
    require_device();
    seen = counter.value++;
  }
  EXPECT_EQUAL(seen, 42);
  EXPECT_EQUAL(counter.value, 7);
  printf("end of main\n");
  fflush(stdout);
}
