// LIBOMPTARGET_STACK_SIZE makes up for the stack that Clang 19 leaves out for a nested region.
// COMPILERS: clang
// VENDORS: hsa
// LLVM 16's device runtime can't allocate a nested region's state.
// XFAIL: clang16
// FAILS-WITH: read of 8 bytes at 0x0, through a null pointer
// RUN: %compile -O3
// RUN: %if clang19 %{ not --crash %run -- %t 2>&1 | FileCheck %s %} %else %{ true %}
// RUN: LIBOMPTARGET_STACK_SIZE=4K %run -- %t
// CHECK: beyond the lane's {{[0-9]+}} bytes of scratch memory

#include "check.h"

int main(void) {
  int levels[2] = {0};
#pragma omp target teams num_teams(1) thread_limit(64) map(levels)
#pragma omp parallel
  if (omp_get_thread_num() == 0) {
    require_device();
    levels[0] = omp_get_level();
#pragma omp parallel
    levels[1] = omp_get_level();
  }
  EXPECT(levels[0] == 1 && levels[1] == 2);
}
