// Pinned, shared, managed and locked memory serves every GPU, for kernels and for copies. It comes
// from the cached pool of the NUMA node that is nearest to the device that allocates it.
// COMPILERS: gcc, clang
// REQUIRES: clang || gcc16-or-later
// RUN: %compile
// RUN: %run --devices 2 -- %t

#include "check.h"

#include <dlfcn.h>
#include <stdint.h>

enum { length = 30000 };

static void read_in_kernel(const int *values, int device) {
  int seen = 0;
#pragma omp target device(device) is_device_ptr(values) map(from : seen)
  {
    require_device();
    seen = values[7];
  }
  EXPECT_EQUAL(seen, 7);
}

static void copy(int *values, int device) {
#pragma omp target device(device) map(tofrom : values[0 : length])
  {
    require_device();
    values[length - 1] += 5;
  }
  const int host = omp_get_initial_device();
  int *block = omp_target_alloc(sizeof *block, device);
  EXPECT_EQUAL(omp_target_memcpy(block, values + length - 1, sizeof *block, 0, 0, device, host), 0);
  EXPECT_EQUAL(omp_target_memcpy(values, block, sizeof *block, 0, 0, host, device), 0);
  EXPECT_EQUAL(values[0], length - 1 + 5 * (device + 1));
  omp_target_free(block, device);
}

static uint64_t node_of(const void *memory) {
  struct {
    uint32_t size, type;
    uint64_t unused[4], owner;
    uint32_t flags;
  } info = {.size = sizeof info};
  int (*ask)(const void *, void *, void *, void *, void *);
  *(void **)&ask = dlsym(dlopen("libhsa-runtime64.so.1", RTLD_NOW), "hsa_amd_pointer_info");
  EXPECT_EQUAL(ask(memory, &info, NULL, NULL, NULL), 0);
  enum { fine_grained = 2 };
  EXPECT_EQUAL(info.flags, fine_grained);
  return info.owner;
}

static void use(omp_allocator_handle_t allocator) {
  uint64_t nodes[2];
  for (int owner = 0; owner < 2; owner++) {
    omp_set_default_device(owner);
    int *values = omp_alloc(length * sizeof *values, allocator);
    for (int i = 0; i < length; i++)
      values[i] = i;
    for (int device = 0; device < 2; device++) {
      read_in_kernel(values, device);
      copy(values, device);
    }
    nodes[owner] = node_of(values);
    omp_free(values, allocator);
  }
  EXPECT(nodes[0] != nodes[1]);
}

void *llvm_omp_target_lock_mem(void *memory, size_t bytes, int device);

int main(void) {
#ifdef KMP_VERSION_MAJOR
  use(llvm_omp_target_shared_mem_alloc);
  use(llvm_omp_target_host_mem_alloc);
  static int own[8] = {[7] = 7};
  read_in_kernel(llvm_omp_target_lock_mem(own, sizeof own, 0), 1);
#elif __GNUC__ >= 16
  use(ompx_gnu_managed_mem_alloc);
#endif
}
