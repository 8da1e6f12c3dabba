// `omp_target_memcpy_rect` moves a box out of one array and into another.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  int cube[4][5][6], result[4][5][6] = {0};
  for (int i = 0; i < 120; i++)
    cube[i / 30][i / 6 % 5][i % 6] = i;
  const size_t whole[] = {4, 5, 6}, box[] = {2, 3, 4}, origin[] = {0, 0, 0}, corner[] = {1, 2, 1};
  int *packed = omp_target_alloc(24 * sizeof(int), device);
  EXPECT_EQUAL(omp_target_memcpy_rect(packed, cube, sizeof(int), 3, box, origin, corner, box, whole,
                                      device, host),
               0);
#pragma omp target is_device_ptr(packed)
  {
    require_device();
    for (int i = 0; i < 24; i++)
      packed[i] += 1000;
  }
  EXPECT_EQUAL(omp_target_memcpy_rect(result, packed, sizeof(int), 3, box, corner, origin, whole,
                                      box, host, device),
               0);
  for (int i = 0; i < 120; i++) {
    int x = i / 30, y = i / 6 % 5, z = i % 6;
    int inside = x >= 1 && x < 3 && y >= 2 && z >= 1 && z < 5;
    EXPECT_EQUAL(result[x][y][z], inside ? 1000 + i : 0);
  }
  omp_target_free(packed, device);
}
