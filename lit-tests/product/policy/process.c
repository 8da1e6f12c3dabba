// Failures in a process that has several devices, runs out of memory or ignores errors.
// RUN: %compile
//
// RUN: %expect device -- %run --devices 3 -- %t each-device && grep 'devices: 3' stdout.txt
// RUN: %expect device+warning 'leaving out NVIDIA GPU 1' '\(999\)' \
// RUN:   -- %run --devices 3 --fault cuDeviceGetName:999:2 -- %t each-device && grep 'devices: 2' stdout.txt
// RUN: GANGWAY_SIM_COMPUTE_MODE=prohibited,default,prohibited %expect device+warning 'leaving out NVIDIA GPU 0, NVIDIA GPU 2' \
// RUN:   -- %run --devices 3 -- %t each-device && grep 'devices: 1' stdout.txt
// RUN: for fault in cuDevicePrimaryCtxRetain:46:2 cuLinkComplete:218:2; do \
// RUN:   %expect both+warning 'in place of device 1' -- %run --devices 3 --fault $fault -- %t each-device \
// RUN:   || exit; done
//
// RUN: %expect fatal 'asked for 64 MiB; this process has 2 MiB in use; .* of .* 16 MiB is free' \
// RUN:   -- %run --memory 16M -- %t map-too-much
// RUN: %expect device -- %run --memory 16M -- %t allocate-too-much
//
// RUN: %expect device -- %run -- %t ignore-error
// RUN: grep 'copy returned 0' stdout.txt
// RUN: %expect fatal '\(999\)' -- %run --fault cuMemcpyDtoDAsync:999 -- %t ignore-error
// RUN: not grep 'copy returned' stdout.txt
//
// RUN: %expect fatal 'region bad_address\$_omp_fn\$0 failed' 'CUDA_ERROR_ILLEGAL_ADDRESS' -- %run -- %t bad-address
// RUN: grep 'before the fault' stdout.txt
//
// Under a foreign context a call follows the kernel, and its failure must not repeat the kernel.
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %expect device -- %run --devices 2 -- %t alternate
// RUN: for nth in $(seq $(sed -n 's/^cuCtxPopCurrent_v2 //p' counts)); do \
// RUN:   { %run --devices 2 --fault cuCtxPopCurrent:701:$nth -- %t alternate || test $? = 1; } \
// RUN:   | not grep wrong || exit; done

#include "Inputs/answer.h"

static int add_on(int device) {
  int places = 0;
  int value = 41;
#pragma omp target device(device) map(tofrom : value, places)
  {
    ++value;
    places = place();
  }
  CHECK(value, 42);
  return places;
}

static int each_device(void) {
  int places = 0;
  printf("devices: %d\n", omp_get_num_devices());
  for (int device = 0; device < omp_get_num_devices(); ++device)
    places |= add_on(device);
  return places;
}

static int one_region(void) { return add_on(0); }

static int alternate(void) { return add_on(0) | add_on(1); }

static int map_too_much(void) {
  static char large[64 << 20];
  CHECK(omp_target_alloc(2 << 20, 0) != NULL, 1);
#pragma omp target enter data map(alloc : large)
  return add_on(0);
}

static int allocate_too_much(void) {
  CHECK(omp_target_alloc(64 << 20, 0) == NULL, 1);
  return add_on(0);
}

static int ignore_error(void) {
  const int places = add_on(0);
  char *block = omp_target_alloc(16, 0);
  printf("copy returned %d\n", omp_target_memcpy(block, block, 8, 8, 0, 0, 0));
  return places;
}

static int bad_address(void) {
  int on_stack = 0;
  const size_t address = (size_t)&on_stack;
  printf("before the fault\n");
#pragma omp target
  *(volatile int *)address = 1;
  return on_host;
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {{"each-device", each_device},
                               {"alternate", alternate},
                               {"one-region", one_region},
                               {"map-too-much", map_too_much},
                               {"allocate-too-much", allocate_too_much},
                               {"ignore-error", ignore_error},
                               {"bad-address", bad_address}};
  return RUN_CASE(cases, argv);
}
