// How a GCC program ends while its `nowait` regions are on Gangway's threads.
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: export GANGWAY_OVERLAP_NOWAIT=1 GANGWAY_LOG=off

// Regions that nobody waits for are finished at exit.
// RUN: timeout 60 %run -- %t unawaited | grep -c '^region' | grep -x 12

// On the plain path, and by default, libgomp is told of no such threads, and each region ends before
// the next line.
// RUN: timeout 60 %run --plain -- %t unawaited | tail -n 1 | grep -x 'started all'
// RUN: GANGWAY_OVERLAP_NOWAIT= timeout 60 %run --log warn -- %t unawaited 2>&1 | tee output \
// RUN:   | tail -n 1 | grep -x 'started all' && not grep gangway: output

// These regions are outside any parallel region, which earns one warning.
// RUN: timeout 60 %run --log warn -- %t unawaited 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WARNING --implicit-check-not=gangway:
// WARNING: gangway: warning: this thread's later parallel regions may hang
// WARNING: cure: put `omp parallel num_threads(1)` around

// A fault there is one report and status 1, though the program's only thread is waiting.
// RUN: status=0; timeout 60 %run -- %t fault >output 2>errors || status=$?; test $status = 1
// RUN: FileCheck %s --implicit-check-not=gangway: <errors
// RUN: not grep finished output
// CHECK: gangway: error: device 0: the target region main{{[$.]}}_omp_fn{{[$.][0-9]}} failed

// Where different regions overlap, no driver says which of them it was.
// RUN: status=0; timeout 60 %run -- %t overlap 2>errors || status=$?; test $status = 1
// RUN: FileCheck %s --check-prefix=BOTH --implicit-check-not=gangway: <errors
// BOTH: gangway: error: device 0: one of these failed while they overlapped (`gangway run --plain`
// BOTH-NEXT: the target region spin{{[$.]}}_omp_fn{{[$.]}}0
// BOTH-NEXT: the target region stray{{[$.]}}_omp_fn{{[$.]}}0
// BOTH-NEXT: cause:

#include "check.h"

#include <stdint.h>
#include <string.h>

static int started[1];

__attribute__((noipa)) static void spin(void) {
  // GCC must not see that it never ends, or it drops the rest of this function.
#pragma omp target map(alloc : started) nowait
  for (int before = 0; before >= 0;) {
#pragma omp atomic capture
    {
      before = started[0];
      started[0] = 1;
    }
  }
}

__attribute__((noipa)) static void stray(uintptr_t nowhere) {
#pragma omp target
  *(volatile int *)nowhere = 1;
}

int main(int count, char **arguments) {
  const uintptr_t nowhere = 8 * (uintptr_t)count;
  if (strcmp(arguments[1], "overlap") == 0) {
#pragma omp target enter data map(to : started)
    spin();
    while (started[0] == 0) {
#pragma omp target update from(started)
    }
    stray(nowhere);
  }
  const int faults = strcmp(arguments[1], "fault") == 0;
  for (int region = 0; region < 12; region++) {
#pragma omp target nowait
    {
      require_device();
      if (faults)
        *(volatile int *)nowhere = 1;
      printf("region\n");
    }
  }
  puts("started all");
  if (faults) {
#pragma omp taskwait
    puts("finished");
  }
}
