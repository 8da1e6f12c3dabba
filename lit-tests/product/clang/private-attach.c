// Clang 22 gives a region its own copy of a pointer or descriptor, whose first word is translated.
// No earlier Clang does, so the call of the runtime is rewritten into that form on its way.
// COMPILERS: clang
// VENDORS: cuda, hsa, host
// RUN: %compile -Wl,--wrap=__tgt_target_kernel
// RUN: %run -- %t
// RUN: %run --plain -- %t

#include "Inputs/kernel-call.h"
#include "check.h"

enum { parameter = 0x20, is_private = 0x80, attach = 0x4000 };

struct Descriptor {
  int *data;
  long extent;
};

static struct Descriptor descriptor;
static int64_t private_bytes;

static void rewrite(struct KernelArguments *call) {
  static int64_t sizes[8], types[8];
  EXPECT(call->count <= 8);
  for (uint32_t index = 0; index < call->count; ++index) {
    const int is_descriptor = call->bases[index] == &descriptor;
    sizes[index] = is_descriptor ? private_bytes : call->sizes[index];
    types[index] = is_descriptor ? parameter | is_private | attach : call->types[index];
    if (is_descriptor)
      call->begins[index] = descriptor.data + 1;
  }
  call->sizes = sizes;
  call->types = types;
}

// What the region finds in its copy, which it then spoils.
static struct Descriptor seen_by_region(int64_t bytes) {
  struct Descriptor seen = {0};
  const int has_extent = bytes == sizeof descriptor;
  private_bytes = bytes;
#pragma omp target map(tofrom : seen, descriptor)
  {
    require_device();
    seen.data = descriptor.data;
    descriptor.data = NULL;
    if (has_extent)
      seen.extent = descriptor.extent--;
  }
  return seen;
}

int main(void) {
  int values[3] = {0};
  descriptor = (struct Descriptor){values, 3};
  // A pointee that is not mapped leaves the host's address.
  EXPECT(seen_by_region(sizeof descriptor).data == values);

  // The pointer is to the array's start, which lies before the part that is mapped.
#pragma omp target enter data map(to : values[1 : 2])
  int *const on_device = (int *)omp_get_mapped_ptr(values + 1, 0) - 1;
  EXPECT(on_device != values);
  EXPECT(seen_by_region(sizeof(void *)).data == on_device);
  const struct Descriptor seen = seen_by_region(sizeof descriptor);
  EXPECT(seen.data == on_device && seen.extent == 3);
  EXPECT(descriptor.data == values && descriptor.extent == 3);

  // Nothing was counted or left behind.
  EXPECT(!omp_target_is_present(&descriptor, 0));
#pragma omp target exit data map(release : values[1 : 2])
  EXPECT(!omp_target_is_present(values + 1, 0));
}
