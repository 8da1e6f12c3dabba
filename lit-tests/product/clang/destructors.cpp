// A device's objects are destroyed once, last to first, while its driver still works.
// COMPILERS: clang
// VENDORS: cuda, hsa
// REQUIRES: cuda || clang19-or-later
// RUN: %compile
// RUN: %run -- %t | FileCheck %s --implicit-check-not=destroyed
// CHECK: end of main
// CHECK-NEXT: destroyed with 200
// CHECK-NEXT: destroyed with 100

#include "check.h"

#pragma omp declare target
struct Counter {
  int value;
  explicit Counter(int first) : value(first) {}
  // Only the region makes a value this large.
  ~Counter() {
    if (value >= 100)
      printf("destroyed with %d\n", value);
  }
};
Counter older(1);
Counter younger(2);
#pragma omp end declare target

int main() {
#pragma omp target
  {
    require_device();
    older.value *= 100;
    younger.value *= 100;
  }
  puts("end of main");
  fflush(stdout);
}
