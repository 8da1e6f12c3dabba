// A region that exhausts the device's heap gets a cure about the heap, and the cure works.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// REQUIRES: gcc14 || clang19
// RUN: %compile
// RUN: export GCN_HEAP_SIZE=1M LIBOMPTARGET_HEAP_SIZE=1M
// RUN: for check in '' --check; do ! %run $check -- %t 200 1 2>errors && \
// RUN:   FileCheck %s --implicit-check-not='map what the pointer' <errors || exit 1; done
// CHECK: the device's heap {{is|may be}} full: {{.*(raise|allocate less)}}
// RUN: %if clang || hsa %{ GCN_HEAP_SIZE=256M LIBOMPTARGET_HEAP_SIZE=256M %run -- %t 200 1 %} \
// RUN:   %else %{ %run -- %t 1 1 %}

// Clang's `free` does nothing on AMD.
// RUN: export GCN_HEAP_SIZE=4M LIBOMPTARGET_HEAP_SIZE=4M
// RUN: %if clang && hsa %{ ! %run -- %t 1 8 2>errors && grep '`free` gives nothing back' errors %} \
// RUN:   %else %{ %run -- %t 1 8 %}

#include "check.h"

int main(int count, char **arguments) {
  EXPECT_EQUAL(count, 3);
  const size_t bytes = strtoul(arguments[1], NULL, 10) << 20;
  const long rounds = strtol(arguments[2], NULL, 10);
  long sum = 0;
  for (long round = 0; round < rounds; ++round) {
#pragma omp target map(tofrom : sum)
    {
      require_device();
      volatile int *scratch = malloc(bytes);
      scratch[100] = 1;
      sum += scratch[100];
      free((void *)scratch);
    }
  }
  EXPECT_EQUAL(sum, rounds);
}
