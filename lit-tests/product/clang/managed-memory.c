// `llvm_omp_target_alloc_shared` gives managed memory, which each routine that frees gives back.
// COMPILERS: clang
// RUN: %compile
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run --devices 2 -- %t
// RUN: FileCheck %s < counts
// CHECK-DAG: cuMemAllocManaged 8{{$}}
// CHECK-DAG: cuMemFree{{(_v2)?}} 8{{$}}

#include "check.h"

void *llvm_omp_target_alloc_shared(size_t bytes, int device);
void llvm_omp_target_free_shared(void *memory, int device);
void llvm_omp_target_free_device(void *memory, int device);
void llvm_omp_target_free_host(void *memory, int device);

int main(void) {
  void (*const routines[])(void *, int) = {llvm_omp_target_free_shared, omp_target_free,
                                           llvm_omp_target_free_device, llvm_omp_target_free_host};
  for (int round = 0; round < 8; round++) {
    int *shared = llvm_omp_target_alloc_shared(sizeof *shared, 0);
    *shared = round;
#pragma omp target device(0) is_device_ptr(shared)
    {
      require_device();
      ++*shared;
    }
    EXPECT_EQUAL(*shared, round + 1);
    routines[round / 2](shared, round % 2);
  }
}
