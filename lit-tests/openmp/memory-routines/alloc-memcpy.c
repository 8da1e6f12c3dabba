// Copies to, within and from device memory, with offsets.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 50, bytes = length * sizeof(int) };

int main(void) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  int values[length], back[length] = {0};
  for (int i = 0; i < length; i++)
    values[i] = i;
  int *first = omp_target_alloc(bytes, device), *second = omp_target_alloc(bytes, device);
  EXPECT(first && second);
  EXPECT_EQUAL(omp_target_memcpy(first, values, bytes, 0, 0, device, host), 0);
#pragma omp target teams distribute parallel for is_device_ptr(first, second)
  for (int i = 0; i < length; i++) {
    require_device();
    second[i] = -first[i];
  }
  EXPECT_EQUAL(omp_target_memcpy(second, first, 40, 80, 20, device, device), 0);
  EXPECT_EQUAL(omp_target_memcpy(back, second, bytes - 4, 0, 4, host, device), 0);
  for (int i = 1; i < length; i++)
    EXPECT_EQUAL(back[i - 1], i >= 20 && i < 30 ? i - 15 : -i);
  EXPECT_EQUAL(back[length - 1], 0);
  omp_target_free(first, device);
  omp_target_free(second, device);
}
