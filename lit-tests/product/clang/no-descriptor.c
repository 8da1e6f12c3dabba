// The x86-64 devices keep no descriptor for their images, and each still has its own variables.
// COMPILERS: clang
// VENDORS: host
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <unistd.h>

int regions = 0;
#pragma omp declare target(regions)

static int next_descriptor(void) {
  const int descriptor = dup(STDERR_FILENO);
  close(descriptor);
  return descriptor;
}

int main(void) {
  const int at_start = next_descriptor();
  for (int device = 0; device < 4; ++device) {
    int count = 0;
#pragma omp target device(device) map(from : count)
    {
      require_device();
      count = ++regions;
    }
    EXPECT_EQUAL(count, 1);
  }
  EXPECT_EQUAL(next_descriptor(), at_start);
}
