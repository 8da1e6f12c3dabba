// A device's address where a map clause wants the host's is an error that names the item.
// COMPILERS: clang
// VENDORS: cuda, hsa
// RUN: %compile -fopenmp-version=51 -gline-tables-only
// RUN: %run -- %t right
// RUN: not --crash %run -- %t to 2>&1 | FileCheck %s -DITEM=value
// RUN: not --crash %run -- %t from 2>&1 | FileCheck %s -DITEM='pointer[0:1]'
// RUN: not --crash %run -- %t global 2>&1 | FileCheck %s -DITEM='pointer[0:1]'
// CHECK: gangway: error: a construct's data can't be mapped on device 0
// CHECK-NEXT: cause: `[[ITEM]]` is at 0x{{.*}}, which is an address on the device
// CHECK-NEXT: cure: {{.*}}has_device_addr

#include "check.h"

#include <string.h>

int global;
#pragma omp declare target(global)

int main(int count, char **arguments) {
  (void)count;
  int value = 14, seen = 0;
  if (strcmp(arguments[1], "right") == 0) {
#pragma omp target data map(tofrom : value) use_device_addr(value)
#pragma omp target has_device_addr(value) map(from : seen)
    {
      require_device();
      seen = value++;
    }
    EXPECT(seen == 14 && value == 15);
  } else if (strcmp(arguments[1], "to") == 0) {
#pragma omp target data map(to : value) use_device_addr(value)
#pragma omp target map(to : value) map(from : seen)
    seen = value;
  } else {
    int *pointer = strcmp(arguments[1], "global") == 0 ? omp_get_mapped_ptr(&global, 0)
                                                       : omp_target_alloc(sizeof *pointer, 0);
#pragma omp target map(from : pointer[0 : 1])
    pointer[0] = 1;
  }
}
