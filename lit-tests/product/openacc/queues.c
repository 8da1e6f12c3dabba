// Queued work keeps its order within a queue, across `wait`, and on NVIDIA with synchronous work.
// The software driver starts work as late as it may, so a missing wait gives a wrong answer.
// VENDORS: cuda, hsa
// RUN: %compile -fno-openmp -fopenacc
// RUN: %run --memory 64M -- %t && %run --memory 64M --plain -- %t

#include "Inputs/acc-check.h"

enum { length = 64, large = 3 << 20 };

static int values[length];

// NOLINTNEXTLINE(misc-unused-parameters): the linter skips OpenACC's directives
static void step(int queue, int factor, int addend) {
#pragma acc parallel loop num_gangs(2) num_workers(1) present(values) async(queue)
  for (int i = 0; i < length; i++)
    values[i] = values[i] * factor + addend * ON_DEVICE;
}

/// GCC's plugin for AMD gives synchronous work no order with the queues.
static void wait_on_amd(void) {
  if (acc_get_device_type() != acc_device_nvidia)
    acc_wait_all();
}

static void expect_all(int expected) {
  for (int i = 0; i < length; i++)
    EXPECT(values[i] == expected);
}

int main(void) {
#pragma acc enter data copyin(values)
  step(1, 1, 1);
  step(1, 10, 2);
#pragma acc wait(1) async(2)
  step(2, 10, 3);
#pragma acc update self(values) async(2)
#pragma acc wait(2)
  expect_all(123);

  step(3, 10, 4);
  wait_on_amd();
  step(acc_async_sync, 10, 5);
  step(1, 10, 6);
  wait_on_amd();
#pragma acc update self(values)
  expect_all(123456);
  EXPECT(acc_async_test_all());

  // Copies to and from the stack keep their order too.
  int on_stack = 0;
#pragma acc data create(on_stack)
  {
#pragma acc serial present(on_stack) async(1)
    on_stack = 8 * ON_DEVICE;
#pragma acc update self(on_stack) async(1)
#pragma acc update device(on_stack) async(1)
#pragma acc update self(on_stack) wait(1)
  }
  EXPECT(on_stack == 8);

  step(2, 0, 7);
  while (!acc_async_test(2))
    ;
#pragma acc exit data copyout(values)
  expect_all(7);

  // Together these need three times the device's memory, and nobody waits until the end.
  int *ones = calloc(large, sizeof *ones);
#pragma acc data copy(values)
  {
    for (int round = 0; round < 16; round++) {
#pragma acc serial create(ones[0 : large]) present(values) async(1)
      values[0] += ones[large - 1] = ON_DEVICE;
    }
#pragma acc wait
  }
  EXPECT(values[0] == 7 + 16);
}
