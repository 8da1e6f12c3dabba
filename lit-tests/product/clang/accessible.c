// A GPU that can't reach all host memory still reaches its own, and what is pinned.
// COMPILERS: clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: %run --devices 2 -- %t

#include "check.h"

#include <dlfcn.h>

void *omp_get_mapped_ptr(const void *memory, int device);
void *llvm_omp_target_alloc_host(size_t bytes, int device);
void *llvm_omp_target_alloc_shared(size_t bytes, int device);
void llvm_omp_target_free_host(void *memory, int device);
void *llvm_omp_target_lock_mem(void *memory, size_t bytes, int device);

enum { size = 64 };

/// The libomptarget that the program is linked against may lack it.
static int (*is_accessible)(const void *memory, size_t bytes, int device);

char global[size];
#pragma omp declare target(global)

static void expect_accessible(char *memory) {
  EXPECT(is_accessible(memory + 1, size - 1, 0));
  EXPECT(!is_accessible(memory + 1, size, 0));
#pragma omp target is_device_ptr(memory)
  {
    require_device();
    memory[size - 1] = 1;
  }
}

int main(void) {
  is_accessible = dlsym(dlopen(NULL, RTLD_NOW), "omp_target_is_accessible");
  static char ordinary[size];
  EXPECT(!is_accessible(ordinary, size, 0));
  expect_accessible(llvm_omp_target_lock_mem(ordinary, size, 0));
  expect_accessible(omp_get_mapped_ptr(global, 0));
  char *const shared = llvm_omp_target_alloc_shared(size, 0);
  expect_accessible(shared);
  omp_target_free(shared, 0);
  EXPECT(!is_accessible(shared, size, 0));

  char *const own = omp_target_alloc(size, 0);
  expect_accessible(own);
  EXPECT(!is_accessible(own, size, 1));
  omp_target_free(own, 0);
  EXPECT(!is_accessible(own, size, 0));

  char *const pinned = llvm_omp_target_alloc_host(size, 0);
  expect_accessible(pinned);
  EXPECT(is_accessible(pinned, size, 1));
  llvm_omp_target_free_host(pinned, 0);
  EXPECT(!is_accessible(pinned, size, 0));
}
