// OpenACC falls back only before the count. A fault in queued work is one report, however it is found.
// RUN: %compile -fno-openmp -fopenacc
// RUN: %expect device -- %run -- %t
// RUN: %expect host -- %run --fault cuInit:100 -- %t
// RUN: %expect fatal '\(46\)' 'uses OpenACC' -- %run --fault cuDevicePrimaryCtxRetain:46 -- %t
// RUN: for finder in wait test update; do \
// RUN:   %expect fatal 'stray.* failed' -- timeout 60 %run -- %t $finder || exit; done
// RUN: %expect fatal 'invalid host address' -- %run -- %t null
// RUN: GOMP_OPENACC_DIM=:64 %expect fatal '64 workers' 'lower num_workers' -- %run -- %t

#include "Inputs/answer.h"

#include <openacc.h>

__attribute__((noipa)) static void stray(long nowhere) {
#pragma acc serial async(1)
  *(volatile int *)nowhere = 1;
}

int main(int count, char **arguments) {
  int values[2] = {41, 41};
  int places = 0;
#pragma acc data copy(values)
  {
    if (strcmp(arguments[count - 1], "null") == 0)
      acc_memcpy_to_device(acc_deviceptr(values), NULL, sizeof values);
    if (count > 1)
      stray(8L * count);
    if (strcmp(arguments[count - 1], "wait") == 0)
      acc_wait_all();
    while (strcmp(arguments[count - 1], "test") == 0 && !acc_async_test_all())
      ;
#pragma acc update self(values)
#pragma acc parallel loop worker num_gangs(1) reduction(| : places)
    for (int i = 0; i < 2; i++) {
      ++values[i];
      places |= acc_on_device(acc_device_host) ? on_host : on_device;
    }
  }
  CHECK(values[1], 42);
  return finish(places);
}
