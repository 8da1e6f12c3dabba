// An interop object has the vendor's real handles, and each device has an identity of its own.
// REQUIRES: gcc16-or-later
// VENDORS: cuda, hsa
// RUN: %compile %if cuda %{ -DCUDA %}
// RUN: %run --devices 2 -- %t

#include "check.h"

#include <dlfcn.h>
#include <string.h>

int main(void) {
  for (int device = 0; device < 2; device++) {
    EXPECT(strncmp(omp_get_uid_from_device(device), "GPU-", 4) == 0);
    EXPECT_EQUAL(omp_get_device_from_uid(omp_get_uid_from_device(device)), device);
  }

  omp_interop_t object = omp_interop_none;
  omp_interop_rc_t answer;
#pragma omp interop init(prefer_type({fr("sycl"), attr("ompx_one")}, {fr("cuda_driver")}),         \
                             targetsync : object) device(1)
  EXPECT_EQUAL(omp_get_interop_int(object, omp_ipr_device_num, &answer), 1);
  void *queue = omp_get_interop_ptr(object, omp_ipr_targetsync, &answer);
  EXPECT(queue != NULL && answer == omp_irc_success);
  omp_get_interop_int(object, omp_ipr_targetsync, &answer);
  EXPECT(answer == omp_irc_type_ptr);
#ifdef CUDA
  EXPECT(strcmp(omp_get_interop_str(object, omp_ipr_fr_name, NULL), "cuda_driver") == 0);
  EXPECT(omp_get_interop_ptr(object, omp_ipr_device_context, NULL) != NULL);
  EXPECT_EQUAL(omp_get_interop_int(object, omp_ipr_device, NULL), 1);
  int (*fill)(void *, unsigned char, size_t, void *) =
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemsetD8Async");
  char *block = omp_target_alloc(1, 1), seen = 0;
  EXPECT(fill(block, 42, 1, queue) == 0);
#pragma omp interop use(object)
#pragma omp target device(1) is_device_ptr(block) map(from : seen)
  {
    require_device();
    seen = *block;
  }
  EXPECT_EQUAL(seen, 42);
#else
  EXPECT_EQUAL(omp_get_interop_int(object, omp_ipr_fr_id, NULL), omp_ifr_hsa);
  EXPECT(omp_get_interop_ptr(object, omp_ipr_device, NULL) != NULL);
#pragma omp interop use(object)
#endif
#pragma omp interop destroy(object)
}
