// Many buffers, mapped and unmapped out of order, keep their own contents.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { count = 48 };

static int length_of(int buffer) { return 1 + buffer * buffer * 5; }

static void enter(int *values, int length, int stamp) {
  for (int i = 0; i < length; i++)
    values[i] = stamp + i;
#pragma omp target enter data map(to : values[0 : length])
  for (int i = 0; i < length; i++)
    values[i] = 0;
}

static void leave(int *values, int length, int stamp) {
#pragma omp target map(alloc : values[0 : length])
  {
    require_device();
    values[length - 1]++;
  }
#pragma omp target exit data map(from : values[0 : length])
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(values[i], stamp + i + (i == length - 1));
}

int main(void) {
  int *buffers[count];
  for (int i = 0; i < count; i++)
    enter(buffers[i] = malloc(length_of(i) * sizeof(int)), length_of(i), i << 16);
  for (int step = 0; step < count; step++) {
    int i = step * 29 % count;
    leave(buffers[i], length_of(i), i << 16);
    enter(buffers[i], length_of(i), -(i << 16));
  }
  for (int i = 0; i < count; i++) {
    leave(buffers[i], length_of(i), -(i << 16));
    free(buffers[i]);
  }
}
