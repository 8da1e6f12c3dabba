// A host array is tied to the middle of a device allocation.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  int values[4] = {1, 2, 3, 4}, raw[4];
  void *block = omp_target_alloc(256, device);
  EXPECT_EQUAL(omp_target_associate_ptr(values, block, sizeof values, 64, device), 0);
  EXPECT(omp_target_is_present(values, device));
#pragma omp target update to(values)
#pragma omp target map(tofrom : values)
  {
    require_device();
    values[2] = values[0] + values[3];
  }
  EXPECT_EQUAL(values[2], 3);
  EXPECT_EQUAL(omp_target_memcpy(raw, block, sizeof raw, 0, 64, host, device), 0);
  EXPECT(raw[0] == 1 && raw[1] == 2 && raw[2] == 5 && raw[3] == 4);
  EXPECT_EQUAL(omp_target_disassociate_ptr(values, device), 0);
  EXPECT(!omp_target_is_present(values, device));
  omp_target_free(block, device);
}
