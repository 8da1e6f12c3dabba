// A copy of 40 MiB between two GPUs sends no data through the host.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run --devices 2 -- %t
// RUN: FileCheck %s < counts
// RUN: %if cuda %{ grep -x 'cuCtxEnablePeerAccess 1' counts %} %else %{ true %}
// Under Clang, only a GPU's start attaches the thread to it for a while.
// RUN: %if cuda && clang %{ grep -x 'cuCtxPushCurrent_v2 2' counts %} %else %{ true %}
// CHECK-DAG: bytes_between_devices 41943040{{$}}
// CHECK-DAG: bytes_to_device {{[0-9]?[0-9]?[0-9]?[0-9]$}}
// CHECK-DAG: bytes_from_device {{[0-9]?[0-9]?[0-9]?[0-9]$}}
//
// The plain path takes it through the host.
// RUN: GANGWAY_SIM_CALL_COUNTS=plain %run --devices 2 --plain -- %t
// RUN: not grep 'bytes_between_devices [1-9]' plain
//
// So do GPUs that have no link.
// RUN: %run --devices 2 --no-peer-access -- %t
//
// A link that can't be had, or that a library has made, stops no copy.
// RUN: %if cuda %{ %run --devices 2 --fault cuCtxEnablePeerAccess:TOO_MANY_PEERS -- %t %} %else %{ true %}
// RUN: %if cuda %{ %run --devices 2 --fault cuCtxEnablePeerAccess:PEER_ACCESS_ALREADY_ENABLED -- %t %} %else %{ true %}
//
// A failure names the device that it belongs to.
// RUN: %if clang %{ not --crash %} %else %{ not %} %run --devices 2 -- %t 1 2>&1 | FileCheck %s --check-prefix=LONG
// LONG: error: device 1:
// LONG-NEXT: invalid size

#include "check.h"

enum { bytes = 40 << 20, step = bytes / 16, first = 3, second = 5, cut = 1001 };

int main(int count, char **words) {
  const int excess = count > 1 ? atoi(words[1]) : 0;
  char *source = omp_target_alloc(first + bytes + 1, 0);
  char *copy = omp_target_alloc(second + bytes, 1);
#pragma omp target device(0) is_device_ptr(source)
  {
    require_device();
    for (int i = 0; i < 16; i++)
      source[first + i * step] = (char)(i + 1);
    source[first + bytes - 1] = 99;
  }
  EXPECT_EQUAL(omp_target_memcpy(copy, source, cut, second, first, 1, 0), 0);
  EXPECT_EQUAL(
      omp_target_memcpy(copy, source, bytes - cut + excess, second + cut, first + cut, 1, 0), 0);
  EXPECT_EQUAL(omp_target_memcpy(copy, source, 0, 0, 0, 1, 0), 0);
  int right = 0;
#pragma omp target device(1) is_device_ptr(copy) map(tofrom : right)
  {
    require_device();
    for (int i = 0; i < 16; i++)
      right += copy[second + i * step] == i + 1;
    right += copy[second + bytes - 1] == 99;
  }
  EXPECT_EQUAL(right, 17);
}
