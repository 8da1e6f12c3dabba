// An interop object's stream and handles are its own device's, and constructs wait for the stream.
// COMPILERS: clang
// Clang 16 makes invalid code of `interop`.
// UNSUPPORTED: clang16
// RUN: %compile -fopenmp-version=51
// RUN: %run --devices 2 -- %t

#include "check.h"

#include <dlfcn.h>

// The linter reads GCC 12's omp.h, which has none of this.
#ifdef omp_interop_none
static int read_in_region(char *block, int device) {
  int seen = 0;
#pragma omp target device(device) is_device_ptr(block) map(from : seen)
  {
    require_device();
    seen = *block;
  }
  return seen;
}

int main(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  int (*fill)(void *, unsigned char, size_t, void *) = dlsym(driver, "cuMemsetD8Async");
  int (*query)(void *) = dlsym(driver, "cuStreamQuery");
  int (*retain_context)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");

  char *block = omp_target_alloc(1, 1), seen = 0;
  omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object) device(1)
  void *stream = omp_get_interop_ptr(object, omp_ipr_targetsync, NULL), *context = NULL;
  EXPECT_EQUAL(retain_context(&context, 1), 0);
  EXPECT(omp_get_interop_ptr(object, omp_ipr_device_context, NULL) == context);
  EXPECT_EQUAL(omp_get_interop_int(object, omp_ipr_device, NULL), 1);
  EXPECT(omp_get_interop_ptr(object, omp_ipr_device, NULL) == (void *)1);

  // The thread's current GPU is now the other one.
  read_in_region(omp_target_alloc(1, 0), 0);
  EXPECT_EQUAL(fill(block, 7, 1, stream), 0);
  EXPECT_EQUAL(read_in_region(block, 1), 7);
  EXPECT_EQUAL(fill(block, 8, 1, stream), 0);
  omp_target_memcpy(&seen, block, 1, 0, 0, omp_get_initial_device(), 1);
  EXPECT_EQUAL(seen, 8);
  EXPECT_EQUAL(fill(block, 9, 1, stream), 0);
#pragma omp interop use(object) device(1)
  EXPECT_EQUAL(query(stream), 0);
  EXPECT_EQUAL(fill(block, 10, 1, stream), 0);
#pragma omp interop destroy(object) device(1)
  EXPECT_EQUAL(read_in_region(block, 1), 10);
}
#endif
