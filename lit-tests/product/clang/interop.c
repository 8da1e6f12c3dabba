// An interop object names the device's runtime, and on CUDA a stream.
// COMPILERS: clang
// VENDORS: cuda, hsa
// Clang 16 makes invalid code of `interop`.
// XFAIL: clang16
// FAILS-WITH: error: Invalid record
// RUN: %compile -fopenmp-version=51
// RUN: %run -- %t | FileCheck %s --check-prefix=%{vendor}
// cuda: cuda_driver (2) of nvidia, device 0, stream 0x{{[0-9a-f][0-9a-f]+}} (0)
// hsa: hsa (7) of amd, device 0, stream (nil) (1)

#include "check.h"

// The linter reads GCC 12's omp.h, which has none of this.
#ifdef omp_interop_none
int main(void) {
  int ready = 0, answer;
#pragma omp target map(from : ready) nowait depend(out : ready)
  ready = !omp_is_initial_device();
  omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object) depend(in : ready)
  EXPECT(ready);
  void *stream = omp_get_interop_ptr(object, omp_ipr_targetsync, &answer);
  printf("%s (%ld) of %s, device %ld, stream %p (%d)\n",
         omp_get_interop_str(object, omp_ipr_fr_name, NULL),
         omp_get_interop_int(object, omp_ipr_fr_id, NULL),
         omp_get_interop_str(object, omp_ipr_vendor_name, NULL),
         omp_get_interop_int(object, omp_ipr_device_num, NULL), stream, answer);
  omp_get_interop_int(object, omp_ipr_fr_name, &answer);
  EXPECT_EQUAL(answer, omp_irc_type_str);
  omp_get_interop_int(object, 1, &answer);
  EXPECT_EQUAL(answer, omp_irc_out_of_range);
#pragma omp interop destroy(object)
  EXPECT(object == omp_interop_none);
  omp_get_interop_int(object, omp_ipr_fr_id, &answer);
  EXPECT_EQUAL(answer, omp_irc_empty);
}
#endif
