// Clang 22 attaches a pointer with an item of its own. These calls are the ones that it makes.
// COMPILERS: clang
// VENDORS: host
// RUN: %compile
// RUN: %run -- %t
// RUN: env LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS=true %run -- %t

#include "check.h"

#include <stdint.h>

enum { to = 0x1, always = 0x4, attach = 0x4000 };

void __tgt_target_data_begin(int64_t, int32_t, void **, void **, int64_t *, int64_t *);

struct Descriptor {
  int *data;
  long extent;
};

static struct Descriptor on_device(struct Descriptor *descriptor) {
  struct Descriptor copy;
  omp_target_memcpy(&copy, omp_get_mapped_ptr(descriptor, 0), sizeof copy, 0, 0,
                    omp_get_initial_device(), 0);
  return copy;
}

// Maps data[1:2], with the attachment first: it must wait for the pointee.
static void enter(struct Descriptor *descriptor, int64_t modifiers) {
  __tgt_target_data_begin(0, 2, (void *[]){descriptor, descriptor->data},
                          (void *[]){descriptor->data + 1, descriptor->data + 1},
                          (int64_t[]){sizeof *descriptor, 2 * sizeof(int)},
                          (int64_t[]){attach | modifiers, to});
}

int main(void) {
  const int always_attaches = getenv("LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS") != NULL;
  int fresh[3] = {0}, resident[3] = {0};
  struct Descriptor descriptor = {fresh, 0};
#pragma omp target enter data map(to : descriptor, resident)
  descriptor.extent = 3;
  enter(&descriptor, 0);
  int *const device_fresh = (int *)omp_get_mapped_ptr(fresh + 1, 0) - 1;
  EXPECT(on_device(&descriptor).data == device_fresh && device_fresh != fresh);
  EXPECT_EQUAL(on_device(&descriptor).extent, 3);

  // With both sides present already, only `always` attaches.
  descriptor.data = resident;
  enter(&descriptor, 0);
  EXPECT(on_device(&descriptor).data ==
         (always_attaches ? omp_get_mapped_ptr(resident, 0) : device_fresh));
  enter(&descriptor, always);
  EXPECT(on_device(&descriptor).data == omp_get_mapped_ptr(resident, 0));

#pragma omp target exit data map(from : descriptor)
  EXPECT(descriptor.data == resident && !omp_target_is_present(&descriptor, 0));
#pragma omp target
  require_device();
}
