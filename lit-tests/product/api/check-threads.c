// Threads that fail at once give one report and one exit.
// RUN: %{cc} -fopenmp -foffload=disable %s -o %t $LINK_GANGWAY
// RUN: %t > output 2>&1; test $? = 1
// RUN: FileCheck %s --implicit-check-not=gangway: --implicit-check-not=survived < output
// CHECK: gangway: error:
// CHECK-NEXT: ncclAllReduce returned ncclRemoteError (6)

#include <gangway/gangway.h>
#include <stdio.h>

int main(void) {
#pragma omp parallel num_threads(8)
  {
#pragma omp barrier
    gangway_check(GANGWAY_NCCL, 6, "ncclAllReduce");
    puts("survived");
  }
}
