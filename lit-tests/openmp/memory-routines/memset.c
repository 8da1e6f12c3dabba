// omp_target_memset fills just the bytes that it is given, in order with regions.
// REQUIRES: gcc16-or-later || clang18-or-later
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

// The linter reads an older omp.h.
void *omp_target_memset(void *pointer, int value, size_t count, int device);

int main(void) {
  enum { size = 1000 };
  const int device = omp_get_default_device();
  unsigned char *block = omp_target_alloc(size, device);
  EXPECT(omp_target_memset(block, 1, size, device) == block);
  EXPECT(omp_target_memset(block + 3, 0x1ff, 101, device) == block + 3);
  omp_target_memset(block, 9, 0, device);

  unsigned char seen[size];
#pragma omp target is_device_ptr(block) map(from : seen)
  {
    require_device();
    for (int i = 0; i < size; i++)
      seen[i] = block[i];
  }
  for (int i = 0; i < size; i++)
    EXPECT_EQUAL(seen[i], i >= 3 && i < 104 ? 0xff : 1);
  omp_target_free(block, device);
}
