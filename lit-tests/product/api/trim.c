// gangway_trim frees the idle memory of every device, and nothing that is in use.
// RUN: %compile $LINK_GANGWAY
// RUN: %run --devices 2 -- %t
// RUN: not %run --devices 2 --fault cuMemFree:UNKNOWN -- %t 2>&1 | FileCheck %s
// CHECK: gangway: error: gangway_trim can't give memory back
// CHECK-NEXT: cuMemFree returned CUDA_ERROR_UNKNOWN

#include "check.h"
#include <dlfcn.h>
#include <gangway/gangway.h>
#include <sys/wait.h>
#include <unistd.h>

enum { devices = 2, idle_bytes = 16 << 20 };

/// Asks the driver itself.
static size_t free_bytes(int device) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  int (*retain)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
  int (*push)(void *) = dlsym(driver, "cuCtxPushCurrent_v2");
  int (*ask)(size_t *, size_t *) = dlsym(driver, "cuMemGetInfo_v2");
  int (*pop)(void **) = dlsym(driver, "cuCtxPopCurrent_v2");
  void *context = NULL;
  size_t available = 0;
  size_t total = 0;
  EXPECT(!retain(&context, device) && !push(context) && !ask(&available, &total) && !pop(&context));
  return available;
}

static int add_on(int device, const int *mapped, int number) {
#pragma omp target device(device) map(to : mapped[0 : 1]) map(tofrom : number)
  {
    require_device();
    number += *mapped;
  }
  return number;
}

int main(void) {
  int kept = 40;
  size_t before[devices];
  for (int device = 0; device < devices; ++device) {
#pragma omp target enter data device(device) map(to : kept)
    omp_target_free(omp_target_alloc(idle_bytes, device), device);
    before[device] = free_bytes(device);
  }
  kept = 0;
  gangway_trim();
  for (int device = 0; device < devices; ++device)
    EXPECT(free_bytes(device) >= before[device] + idle_bytes);

  // A child leaves its parent's devices alone.
  if (fork() == 0) {
    gangway_trim();
    _exit(0);
  }
  int status = -1;
  wait(&status);
  EXPECT_EQUAL(status, 0);

#pragma omp parallel for num_threads(4) schedule(static, 1)
  for (int turn = 0; turn < 80; ++turn) {
    if (turn % 4 == 0)
      gangway_trim();
    else
      EXPECT_EQUAL(add_on(turn % devices, &kept, turn), 40 + turn);
  }
}
