// A kernel reaches the program's own memory while it is locked, and no longer.
// COMPILERS: clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: not --crash %run -- %t 2>&1 | FileCheck %s
// RUN: %run --fault %if cuda %{cuMemHostRegister_v2:CUDA_ERROR_OUT_OF_MEMORY%} \
// RUN:   %else %{hsa_amd_memory_lock:HSA_STATUS_ERROR_OUT_OF_RESOURCES%} -- %t refused 2>&1 | count 0

#include "check.h"

void *llvm_omp_target_lock_mem(void *memory, size_t bytes, int device);
void llvm_omp_target_unlock_mem(void *memory, int device);

enum { length = 1024 };

static void increment(int *place) {
#pragma omp target is_device_ptr(place)
  {
    require_device();
    ++*place;
  }
}

int main(int count, char **arguments) {
  (void)arguments;
  int *const all = calloc(length, 3 * sizeof *all);
  int *const values = all + length;
  const size_t bytes = length * sizeof *values;
  int *const locked = llvm_omp_target_lock_mem(values, bytes, 0);
  if (count > 1) {
    // Memory that the driver would not pin is not unpinned either.
    EXPECT(locked == values);
    llvm_omp_target_unlock_mem(values, 0);
    return 0;
  }
  increment(locked + 5);
  EXPECT_EQUAL(values[5], 1);
#pragma omp target map(values[0 : length])
  ++values[5];
  EXPECT_EQUAL(values[5], 2);

  EXPECT(llvm_omp_target_lock_mem(values, 0, 0) == NULL);
  EXPECT(llvm_omp_target_lock_mem(values, bytes, omp_get_initial_device()) == values);
  // CHECK-COUNT-3: only a part of the memory is locked already
  EXPECT(llvm_omp_target_lock_mem(values - 1, bytes, 0) == NULL);
  EXPECT(llvm_omp_target_lock_mem(values + 1, bytes, 0) == NULL);
  EXPECT(llvm_omp_target_lock_mem(all, 3 * bytes, 0) == NULL);

  // The lock of a part keeps the whole.
  EXPECT(llvm_omp_target_lock_mem(values + 4, 8, 0) == locked + 4);
  llvm_omp_target_unlock_mem(values, 0);
  increment(locked + 5);
  EXPECT_EQUAL(values[5], 3);
  llvm_omp_target_unlock_mem(values + 4, 0);
  // CHECK-NEXT: the memory is not locked
  llvm_omp_target_unlock_mem(values, 0);
  // CHECK: gangway: error: {{.*}}region in increment
  increment(locked + 5);
}
