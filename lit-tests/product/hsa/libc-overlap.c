// Regions that print or allocate take turns, since the device's C library can't tell their threads
// apart, and has one heap. The image's other regions still overlap.
// RUN: %compile
// RUN: at_once() { GANGWAY_SIM_CALL_COUNTS=counts timeout 100 %run -- %t $1 > output && \
// RUN:   grep -x "kernels_at_once $2" counts; }
// RUN: at_once print 1 && sort -n output | diff - <(seq 200)
// RUN: GCN_HEAP_SIZE=1M at_once allocate 1
// RUN: at_once meet 2

#include "check.h"

#include <string.h>

enum { lines = 100 };

#pragma omp declare target
__attribute__((noipa)) static void print_lines(int first) {
  for (int line = first; line < first + lines; line++)
    printf("%d\n", line);
}
#pragma omp end declare target

static void print(int thread) {
#pragma omp target
#pragma omp parallel num_threads(1)
  {
    require_device();
    print_lines(1 + thread * lines);
  }
}

static void allocate(void) {
  int sum = 0;
#pragma omp target map(tofrom : sum)
  {
    require_device();
    volatile char *most_of_heap = malloc(700 << 10);
    for (int i = 0; i < 20000 && most_of_heap != NULL; i++)
      sum += most_of_heap[i] = 1;
    free((void *)most_of_heap);
  }
  EXPECT_EQUAL(sum, 20000);
}

static void meet(int *arrived) {
#pragma omp target map(alloc : arrived[0 : 1])
  {
    require_device();
    __atomic_fetch_add(arrived, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(arrived, __ATOMIC_RELAXED) < 2) {
    }
  }
}

int main(int count, char **arguments) {
  EXPECT_EQUAL(count, 2);
  int arrived[1] = {0};
#pragma omp target data map(to : arrived)
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
    if (strcmp(arguments[1], "print") == 0)
      print(omp_get_thread_num());
    else if (strcmp(arguments[1], "allocate") == 0)
      allocate();
    else
      meet(arrived);
  }
}
