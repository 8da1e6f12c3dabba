// While a kernel waits for the host, the default stream works, other threads can free memory, and
// nothing waits behind the kernel in a hardware queue.
// REQUIRES: gcc14-or-later
// RUN: %{cc} -O2 -I%{headers} -c %S/Inputs/record-event.c -o event.o
// RUN: %compile event.o -foffload-options=nvptx-none=-march=sm_53
// RUN: timeout 60 %run -- %t
// RUN: CUDA_DEVICE_MAX_CONNECTIONS=1 timeout 60 %run -- %t
// RUN: CUDA_DEVICE_MAX_CONNECTIONS=1 timeout 60 %run --trace trace.json -- %t

#pragma omp requires reverse_offload

#include "check.h"

void record_event(void);
#pragma omp declare target device_type(host) enter(record_event)

static int add_ten(int value) {
#pragma omp target map(tofrom : value)
  {
    require_device();
    int own = value;
#pragma omp target device(ancestor : 1) map(tofrom : own)
    {
      own += 10;
      record_event();
    }
    value = own;
  }
  return value;
}

int main(void) {
  // Later launches find the kernel warm.
  for (int value = 0; value < 5; value++)
    EXPECT_EQUAL(add_ten(value), value + 10);
#pragma omp parallel for num_threads(3)
  for (int value = 0; value < 30; value++) {
    EXPECT_EQUAL(add_ten(value), value + 10);
    omp_target_free(omp_target_alloc(100, 0), 0);
  }
}
