// While a failed process exits, another thread starts a region. libgomp would run it on the host,
// with stale data, once it has closed the device. An early exit handler gives it the time to.
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: timeout 60 not %run -- %t >output 2>errors
// GCC's `abort` for AMD prints a line of its own.
// RUN: test "$(grep -vx 'GCN Kernel Aborted' output)" = 'on the device: 2'
// RUN: grep 'gangway: error: device 0: the target region' errors

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static _Atomic int device_is_closed;

static void linger(void) {
  device_is_closed = 1;
  sleep(1);
}

static int read_on_device(int *value) {
  int seen = 0;
#pragma omp target map(to : value[0 : 1]) map(from : seen)
  seen = *value;
  return seen;
}

int main(void) {
  atexit(linger);
  int value = 1;
#pragma omp target enter data map(to : value)
#pragma omp target map(tofrom : value)
  value = 2;
  printf("on the device: %d\n", read_on_device(&value));

#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp target
    abort();
  } else {
    while (!device_is_closed)
      usleep(1000);
    printf("later: %d\n", read_on_device(&value));
  }
}
