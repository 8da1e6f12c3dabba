// Mapped variables keep their alignment on the device.
// Clang does not tell the runtime of an alignment, so under it the larger one is a matter of luck.
// UNSUPPORTED: clang
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <stdint.h>

int main(void) {
  char odd[3] = {1, 2, 3};
  _Alignas(64) char line[5] = {4};
  _Alignas(1024) char page[7] = {5};
  uintptr_t addresses[2];
#pragma omp target map(tofrom : odd, line, page) map(from : addresses)
  {
    require_device();
    addresses[0] = (uintptr_t)line;
    addresses[1] = (uintptr_t)page;
    page[6] = (char)(odd[2] + line[0] + page[0]);
  }
  EXPECT_EQUAL(addresses[0] % 64, 0);
  EXPECT_EQUAL(addresses[1] % 1024, 0);
  EXPECT_EQUAL(page[6], 12);
}
