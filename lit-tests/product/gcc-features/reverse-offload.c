// A kernel has the host run regions on its data, and waits for them.
// REQUIRES: gcc14-or-later
// VENDORS: cuda, hsa
// RUN: %compile %if cuda %{ -foffload-options=nvptx-none=-march=sm_53 %}
// RUN: timeout 120 %run -- %t && timeout 120 %run --plain -- %t

#pragma omp requires reverse_offload

#include "check.h"

static int calls;

static int on_host(int value) {
  calls++;
  return omp_is_initial_device() ? 2 * value : -1;
}

static int double_thrice(int value) {
#pragma omp target map(tofrom : value)
  {
    require_device();
    for (int round = 0; round < 3; round++) {
      int own = value + 1;
#pragma omp target device(ancestor : 1) map(tofrom : own)
      own = on_host(own);
      value = own;
    }
  }
  return value;
}

int main(void) {
  // Later launches find the kernel warm.
  for (int start = 0; start < 20; start++)
    EXPECT_EQUAL(double_thrice(start), 8 * start + 14);
  EXPECT_EQUAL(calls, 60);
}
