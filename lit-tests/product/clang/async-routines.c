// An asynchronous routine is a task: it returns while its dependences are unmet, and keeps its place
// among the tasks that it shares them with. The first one depends on a task that ends only after
// all have returned.
// COMPILERS: clang
// VENDORS: cuda, hsa, host
// UNSUPPORTED: clang16
// RUN: %compile
// RUN: %run -- timeout 60 %t
// RUN: %run --plain -- timeout 60 %t
// RUN: env LIBOMP_USE_HIDDEN_HELPER_TASK=0 %run -- timeout 60 %t

#include "check.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void *omp_target_memset_async(void *, int, size_t, int, int, omp_depend_t *);

static int device, host;
static int *memory;

static void follow_dependences(void) {
  int values[8] = {0}, result[8] = {0};
  sem_t may_end;
  sem_init(&may_end, 0, 0);
  omp_depend_t chain;
#pragma omp depobj(chain) depend(inout : values)
#pragma omp task depend(out : values) shared(values, may_end)
  {
    sem_wait(&may_end);
    for (int i = 0; i < 8; i++)
      values[i] = i + 1;
  }
  EXPECT_EQUAL(
      omp_target_memcpy_async(memory, values, sizeof values, 0, 0, device, host, 1, &chain), 0);
  int *const there = memory;
#pragma omp target is_device_ptr(there) depend(inout : values) nowait
  {
    require_device();
    there[6] *= 10;
  }
  EXPECT(omp_target_memset_async(memory + 3, 0, sizeof(int), device, 1, &chain) == memory + 3);
  size_t shape[] = {2, 4}, volume[] = {2, 2}, left[] = {0, 0}, right[] = {0, 2};
  EXPECT_EQUAL(omp_target_memcpy_rect_async(result, memory, sizeof(int), 2, volume, left, right,
                                            shape, shape, host, device, 1, &chain),
               0);
  // The task needs none of these.
  memset(volume, 0, sizeof volume);
#pragma omp depobj(chain) destroy
  int sum = 0;
#pragma omp task depend(in : values) shared(result, sum)
  sum = result[0] + result[4];
  sem_post(&may_end);
#pragma omp taskwait
  const int expected[8] = {3, 0, 0, 0, 70, 8};
  for (int i = 0; i < 8; i++)
    EXPECT_EQUAL(result[i], expected[i]);
  EXPECT_EQUAL(sum, 73);
}

static void copy_on_host(void) {
  int from = 5, to = 0;
  omp_target_memcpy_async(&to, &from, sizeof to, 0, 0, host, host, 0, NULL);
#pragma omp taskwait
  if (to != 5)
    _Exit(1);
}

int main(void) {
  atexit(copy_on_host);
  device = omp_get_default_device();
  host = omp_get_initial_device();
  memory = omp_target_alloc(8 * sizeof(int), device);
#pragma omp parallel num_threads(2)
#pragma omp single
  follow_dependences();

  static int last;
  EXPECT(omp_target_memcpy_async(NULL, memory, sizeof last, 0, 0, host, device, 0, NULL) != 0);
  omp_target_memcpy_async(&last, memory, sizeof last, 0, 6 * sizeof last, host, device, 0, NULL);
#pragma omp taskwait
  EXPECT_EQUAL(last, 70);

  // A child has none of the helper threads, and libomp would wait for them in `exit`.
  if (fork() == 0) {
    alarm(30);
    copy_on_host();
    _Exit(0);
  }
  int status = 1;
  wait(&status);
  EXPECT_EQUAL(status, 0);

  // The exit waits for this one.
  omp_target_memcpy_async(memory, &last, sizeof last, 0, 0, device, host, 0, NULL);
}
