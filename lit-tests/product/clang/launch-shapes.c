// LLVM's variables for the shape of a launch, and the lines that report it.
// COMPILERS: clang
// VENDORS: cuda, hsa
// whole-warps.test has Clang 16's shapes.
// UNSUPPORTED: clang16
// RUN: %compile
// RUN: shows() { env LIBOMPTARGET_INFO=16 "${@:3}" %run -- %t $1 2>&1 | \
// RUN:   FileCheck %s --check-prefix=$2; }
// RUN: shows 100 SHORT
// RUN: shows 30 FEWER LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT=8
// RUN: %run -- %t 65536 | not FileCheck %s --check-prefix=LONG
// RUN: shows 65536 LONG LIBOMPTARGET_REUSE_BLOCKS_FOR_HIGH_TRIP_COUNT=False
// RUN: not --crash env LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT=0 %run -- %t 1 2>&1 | \
// RUN:   FileCheck %s --check-prefix=BAD

// SHORT: with 4 blocks and 32 threads in SPMD mode
// SHORT: 4 teams of 32
// FEWER: 4 teams of 8
// LONG: {{512 teams of 128|256 teams of 256}}
// BAD: LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT is '0'

// On AMD GPUs a second line has the kernel's resources, as under LLVM's runtime.
// RUN: export LIBOMPTARGET_INFO=16 LIBOMPTARGET_AMDGPU_TEAMS_PER_CU=3
// RUN: %if hsa %{ %run -- %t 65536 2>&1 | grep AMDGPU > ours && \
// RUN:   %{run-stock} -- %t 65536 2>&1 | grep AMDGPU | diff - ours %} %else %{ true %}

#include "check.h"

int main(int count, char **arguments) {
  EXPECT_EQUAL(count, 2);
  const int length = atoi(arguments[1]);
  int shape[2] = {0};
  char *visits = calloc(length, 1);
#pragma omp target teams distribute parallel for map(visits[0 : length], shape)
  for (int index = 0; index < length; ++index) {
    require_device();
    ++visits[index];
    if (index == 0) {
      shape[0] = omp_get_num_teams();
      shape[1] = omp_get_num_threads();
    }
  }
  for (int index = 0; index < length; ++index)
    EXPECT_EQUAL(visits[index], 1);
  printf("%d teams of %d\n", shape[0], shape[1]);
  free(visits);
}
