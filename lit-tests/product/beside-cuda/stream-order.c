// GCC's plugin works on the legacy default stream, and ends a region by waiting for the context.
// A library's work needs no synchronisation that it would not need there.
// RUN: %compile
// RUN: %{run-stock} -- %t && %{run-stock} -- %t early-context
// RUN: %run -- %t && %run --plain -- %t && %run -- %t early-context && %run -- %t late-context
// With a context of its own, a program needs no primary one.
// RUN: %run --fault cuDevicePrimaryCtxRetain:2 -- %t early-context

#include "Inputs/library.h"

enum { threads = 3 };
static char cells[threads][64];

static char *on_device(char *cell) {
  char *address = NULL;
#pragma omp target data use_device_ptr(cell)
  address = cell;
  return address;
}

static char read_in_region(char *cell) {
  char seen = 0;
#pragma omp target map(alloc : cell[0 : 1]) map(from : seen)
  {
    require_device();
    seen = cell[0];
  }
  return seen;
}

// Later rounds find the kernel warm.
static void expect_order(void *stream, char *cell) {
  char *address = on_device(cell);
  for (char round = 1; round < 6; round++) {
    queue_fill(stream, address, round, 64);
    EXPECT_EQUAL(read_in_region(cell), round);
    queue_fill(stream, address, (char)(round + 10), 64);
#pragma omp target update from(cell[0 : 64])
    EXPECT_EQUAL(cell[63], round + 10);
    queue_fill(stream, address, 99, 64);
#pragma omp target update to(cell[0 : 64])
    EXPECT_EQUAL(read_in_region(cell), round + 10);
  }
}

static void expect_region_to_wait_for_all(char *cell) {
  void *stream = new_stream(non_blocking);
  char *address = on_device(cell);
  for (char round = 1; round < 6; round++) {
    queue_fill(stream, address, round, 64);
#pragma omp target
    require_device();
    EXPECT_EQUAL(read_in_region(cell), round);
  }
}

// The library's result reaches pinned memory only when its stream gets that far.
static void expect_order_of_pinned_source(void *stream, char *cell) {
  char *address = on_device(cell), *pinned = NULL;
  CUDA(cuMemAllocHost_v2, (char **, size_t), &pinned, 64);
#pragma omp target data map(alloc : pinned[0 : 64])
  for (char round = 1; round < 6; round++) {
    queue_fill(stream, address, round, 64);
    CUDA(cuMemcpyDtoHAsync_v2, (void *, void *, size_t, void *), pinned, address, 64, stream);
    char seen = 0;
#pragma omp target map(always, to : pinned[0 : 64]) map(from : seen)
    seen = pinned[63];
    EXPECT_EQUAL(seen, round);

    // The other items of an update are read at once, to share a wait.
    queue_fill(stream, address, (char)(round + 10), 64);
    CUDA(cuMemcpyDtoHAsync_v2, (void *, void *, size_t, void *), pinned, address, 64, stream);
#pragma omp target update to(cells[1][0 : 64], pinned[0 : 64], cells[2][0 : 64])
    EXPECT_EQUAL(read_in_region(pinned), round + 10);
  }
}

int main(int count, char **arguments) {
  const char *mode = count > 1 ? arguments[1] : "";
  void *own = strcmp(mode, "early-context") == 0 ? use_new_context(0) : NULL;
#pragma omp target enter data map(to : cells)
  if (strcmp(mode, "late-context") == 0)
    own = use_new_context(0);
  expect_order(NULL, cells[0]);
  expect_order(new_stream(blocking), cells[0]);
  expect_order(PER_THREAD_STREAM, cells[0]);
  if (own != NULL) {
    EXPECT(current_context() == own);
    return 0;
  }
  expect_region_to_wait_for_all(cells[0]);
  expect_order_of_pinned_source(new_stream(blocking), cells[0]);
#pragma omp parallel num_threads(threads)
  {
    char *cell = cells[omp_get_thread_num()];
    read_in_region(cell);
    expect_order(new_stream(blocking), cell);
    expect_region_to_wait_for_all(cell);
  }
}
