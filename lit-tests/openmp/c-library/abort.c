// One thread's `abort` ends the program with a failure status, not with a signal.
// GCC's gcn plugin raises SIGABRT.
// STOCK-XFAIL: gcc && hsa
// FAILS-WITH: ^error: Aborted
// Clang has no `abort` for GPUs, and on the x86-64 device it is the host's.
// XFAIL: clang
// FAILS-WITH: (?i)undefined.*[ ']abort|^error: Aborted
// RUN: %compile
// RUN: not %run -- %t > %t.out
// RUN: FileCheck %s --implicit-check-not=survived < %t.out

#include "check.h"

static int search(int forbidden) {
  int on_host = 0;
#pragma omp target teams distribute parallel for reduction(| : on_host)
  for (int i = 0; i < 50; i++) {
    on_host |= omp_is_initial_device();
    if (i == forbidden)
      abort();
  }
  return on_host;
}

int main(void) {
  // CHECK: on host: 0
  printf("on host: %d\n", search(-1));
  fflush(stdout);
  search(37);
  puts("survived");
}
