// A mapping error prints the lines of LLVM's runtime, then the cause and the cure, and aborts.
// COMPILERS: clang
// VENDORS: host
// RUN: %compile -fopenmp-version=51 -gline-tables-only
// RUN: not --crash %run -- %t region 2>&1 | FileCheck %s --check-prefixes=ALL,REGION,ABSENT
// RUN: not --crash %run -- %t update 2>&1 | FileCheck %s --check-prefixes=ALL,UPDATE,ABSENT
// RUN: not --crash %run -- %t exit 2>&1 | FileCheck %s --check-prefixes=ALL,EXIT,ABSENT
// RUN: not --crash %run -- %t overlap 2>&1 | FileCheck %s --check-prefixes=ALL,OVERLAP
// RUN: not --crash %run -- %t negative 2>&1 | FileCheck %s --check-prefixes=ALL,NEGATIVE

// ALL: values at 0x[[#%.16x,ADDRESS:]]
// REGION-NEXT: omptarget message: device mapping required by 'present' map type modifier does not exist for host address 0x[[#ADDRESS]] (32 bytes)
// REGION-NEXT: omptarget error: Call to getTargetPointer returned null pointer ('present' map type modifier).
// REGION-NEXT: omptarget error: Call to targetDataBegin failed, abort target.
// REGION-NEXT: omptarget error: Failed to process data before launching the kernel.
// UPDATE-NEXT: omptarget message: device mapping required by 'present' motion modifier does not exist for host address 0x[[#ADDRESS]] (32 bytes)
// EXIT-NEXT: omptarget message: device mapping required by 'present' map type modifier does not exist for host address 0x[[#ADDRESS]] (32 bytes)
// OVERLAP-NEXT: omptarget message: explicit extension not allowed: host address specified is 0x[[#ADDRESS]] (32 bytes), but device allocation maps to host at 0x[[#ADDRESS+8]] (8 bytes)
// OVERLAP-NEXT: omptarget error: Call to getTargetPointer returned null pointer (device failure or illegal mapping).
// ALL-NEXT: mapping-errors.c:[[#%u,]]:1: omptarget fatal error 1: failure of target construct while offloading is mandatory
// ALL-NEXT: gangway: error: a construct's data can't be mapped on device 0
// ABSENT-NEXT: cause: `values` must be present, but is not wholly on the device
// OVERLAP-NEXT: cause: `values` overlaps `values[2:2]`, which is on the device, but does not lie within it
// NEGATIVE-NEXT: cause: `values[0:length]` has a length of -8 bytes
// ALL-NEXT: cure:
// ALL-NOT: went on

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  int values[8] = {0}, length = -argc;
  printf("values at 0x%016lx\n", (unsigned long)values);
  if (strcmp(argv[1], "region") == 0) {
#pragma omp target map(present, tofrom : values)
    values[0]++;
  } else if (strcmp(argv[1], "update") == 0) {
#pragma omp target update to(present : values)
  } else if (strcmp(argv[1], "exit") == 0) {
#pragma omp target exit data map(present, from : values)
  } else if (strcmp(argv[1], "overlap") == 0) {
#pragma omp target enter data map(to : values[2 : 2])
#pragma omp target enter data map(to : values)
  } else {
#pragma omp target enter data map(to : values[0 : length])
  }
  puts("went on");
}
