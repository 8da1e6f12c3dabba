// Another library shares the device: this program plays it with the driver's own calls. It must see
// finished data, keep its context, and have its writes seen.
// RUN: %compile -pthread
// RUN: timeout 60 %run -- %t
// RUN: timeout 60 %run --overlap-nowait -- %t

#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>

static int (*copy_to_device)(uint64_t, const void *, size_t);
static int (*copy_to_host_in)(void *, uint64_t, size_t, void *);
static int (*create_stream)(void **, unsigned);
static int (*synchronize_stream)(void *);
static int (*allocate_pinned)(void **, size_t);
static int (*create_context)(void **, unsigned, int);
static int (*current_context)(void **);
static int (*destroy_context)(void *);

static void bind_driver(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  *(void **)&copy_to_device = dlsym(driver, "cuMemcpyHtoD_v2");
  *(void **)&copy_to_host_in = dlsym(driver, "cuMemcpyDtoHAsync_v2");
  *(void **)&create_stream = dlsym(driver, "cuStreamCreate");
  *(void **)&synchronize_stream = dlsym(driver, "cuStreamSynchronize");
  *(void **)&allocate_pinned = dlsym(driver, "cuMemAllocHost_v2");
  *(void **)&create_context = dlsym(driver, "cuCtxCreate_v2");
  *(void **)&current_context = dlsym(driver, "cuCtxGetCurrent");
  *(void **)&destroy_context = dlsym(driver, "cuCtxDestroy_v2");
}

static uint64_t device_address(int *value) {
  uint64_t address = 0;
#pragma omp target data use_device_ptr(value)
  address = (uint64_t)value;
  return address;
}

/// Through a stream that nothing orders with Gangway's.
static int peek(int *value) {
  void *stream = NULL;
  int seen = 0;
  EXPECT_EQUAL(create_stream(&stream, 1), 0);
  EXPECT_EQUAL(copy_to_host_in(&seen, device_address(value), sizeof seen, stream), 0);
  EXPECT_EQUAL(synchronize_stream(stream), 0);
  return seen;
}

static void constructs_return_finished(void) {
  int value = 1;
#pragma omp target enter data map(to : value)
  EXPECT_EQUAL(peek(&value), 1);
#pragma omp target map(tofrom : value)
  {
    require_device();
    value = 2;
  }
  EXPECT_EQUAL(peek(&value), 2);
  value = 3;
#pragma omp target update to(value)
  EXPECT_EQUAL(peek(&value), 3);

  // This copy is only queued, on the default stream, and a region must follow it.
  const int four = 4;
  int seen = 0;
  EXPECT_EQUAL(copy_to_device(device_address(&value), &four, sizeof four), 0);
#pragma omp target map(tofrom : value) map(from : seen)
  seen = value;
  EXPECT_EQUAL(seen, 4);
#pragma omp target exit data map(delete : value)
}

// libgomp starts the end of a `nowait` region as it starts a region, but no kernel follows.
static void update_after_nowait_returns_finished(void) {
  int value = 1;
  int other = 0;
#pragma omp target enter data map(to : value)
  for (int round = 2; round < 10; round++) {
#pragma omp target map(tofrom : other) nowait
    other++;
#pragma omp taskwait
    value = round;
#pragma omp target update to(value)
    EXPECT_EQUAL(peek(&value), round);
  }
#pragma omp target exit data map(delete : value)
}

static void foreign_context_stays(void) {
  void *mine = NULL;
  void *current = NULL;
  int answer = 0;
  EXPECT_EQUAL(create_context(&mine, 0, 0), 0);
#pragma omp target map(from : answer)
  {
    require_device();
    answer = 42;
  }
  EXPECT_EQUAL(answer, 42);
  EXPECT_EQUAL(current_context(&current), 0);
  EXPECT_EQUAL(current == mine, 1);
  EXPECT_EQUAL(destroy_context(mine), 0);
}

static int shared_value;
static volatile int *signals;

static void *keep_mapped(void *unused) {
  while (signals[0] == 0) {
  }
#pragma omp target enter data map(alloc : shared_value)
  signals[1] = 1;
  return unused;
}

static void store_and_signal(volatile int *pinned) {
#pragma omp target map(tofrom : shared_value) is_device_ptr(pinned)
  {
    shared_value = 5;
    pinned[0] = 1;
    while (pinned[1] == 0) {
    }
  }
}

// Another thread maps a region's data while its kernel runs, so the region's block outlives it, and
// the plugin hears of no end. The copy that was read ahead must not serve a later update.
static void read_ahead_ends_with_its_region(void) {
  EXPECT_EQUAL(allocate_pinned((void **)&signals, 2 * sizeof(int)), 0);
  // Only a warm kernel has its block read ahead.
  signals[1] = 1;
  for (int round = 0; round < 3; round++)
    store_and_signal(signals);
  shared_value = signals[0] = signals[1] = 0;
  pthread_t keeper;
  pthread_create(&keeper, NULL, keep_mapped, NULL);
  store_and_signal(signals);
  pthread_join(keeper, NULL);
  EXPECT_EQUAL(shared_value, 0);
  const int six = 6;
  EXPECT_EQUAL(copy_to_device(device_address(&shared_value), &six, sizeof six), 0);
#pragma omp target update from(shared_value)
  EXPECT_EQUAL(shared_value, 6);
}

int main(void) {
  bind_driver();
  constructs_return_finished();
  update_after_nowait_returns_finished();
  foreign_context_stays();
  read_ahead_ends_with_its_region();
}
