/// Stands in front of the HSA runtime, and prints whether each wait for a signal spins or sleeps.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

int64_t hsa_signal_wait_scacquire(uint64_t signal, int condition, int64_t value, uint64_t timeout,
                                  int state) {
  __typeof__(&hsa_signal_wait_scacquire) next;
  *(void **)&next = dlsym(RTLD_NEXT, "hsa_signal_wait_scacquire");
  fputs(state != 0 ? "spins\n" : "sleeps\n", stderr);
  return next(signal, condition, value, timeout, state);
}
