// An `async` construct returns while its kernel runs: this one ends only when the host says so.
// Other queues and synchronous constructs go on meanwhile, and its own queue goes on afterwards
// with no call from the program.
// RUN: %compile -fno-openmp -fopenacc
// RUN: timeout 100 %run -- %t | FileCheck %s
// RUN: for seed in 1 2 3; do \
// RUN:   GANGWAY_SIM_SCHEDULE=random:$seed timeout 100 %run -- %t | FileCheck %s || exit; done
// RUN: timeout 100 %run --summary -- %t | FileCheck %s
// CHECK: the kernel has seen 42
// CHECK-NEXT: the host has seen 43

#include "../openacc/Inputs/acc-check.h"

#include <sched.h>

static int stage[1];
static int result[1];
static int other[1];

int main(void) {
  int on_stack = 0;
#pragma acc enter data copyin(stage, result, other)
#pragma acc serial present(stage, result) copy(on_stack) async(1)
  {
    __atomic_store_n(stage, 1, __ATOMIC_RELAXED);
    while ((on_stack = __atomic_load_n(stage, __ATOMIC_RELAXED)) == 1) {
    }
    result[0] = on_stack * ON_DEVICE;
  }
#pragma acc serial present(result) async(1)
  printf("the kernel has seen %d\n", result[0]++);
#pragma acc wait(1) async(3)
#pragma acc update self(result) async(3)

  while (stage[0] != 1) {
#pragma acc update self(stage)
  }
#pragma acc serial present(other) async(2)
  other[0] += ON_DEVICE;
#pragma acc update self(other) async(2)
#pragma acc wait(2)
  EXPECT(other[0] == 1);
  int synchronous = 0;
#pragma acc serial copy(synchronous)
  synchronous = ON_DEVICE;
  EXPECT(synchronous == 1);
  EXPECT(!acc_async_test(1) && acc_async_test(2) && !acc_async_test(3));

  stage[0] = 42;
#pragma acc update device(stage) async(2)
  while (__atomic_load_n(result, __ATOMIC_ACQUIRE) == 0)
    sched_yield();
#pragma acc wait
  EXPECT(on_stack == 42);
  printf("the host has seen %d\n", result[0]);
}
