// Parts of arrays of two and three dimensions go to the device, within it, and back. On CUDA each
// is one copy of the driver's.
// REQUIRES: gcc14-or-later
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run -- %t
// RUN: %if cuda %{ awk '/^cuMemcpy3D/ { all += $2 } END { exit all != 6 }' counts %} %else %{ true %}
// If the driver refuses a pitch, the rows are copied one by one.
// RUN: %if cuda %{ %run --fault=cuMemcpy3D{,Async}:INVALID_VALUE -- %t %} %else %{ true %}

#include "check.h"

enum { planes = 4, rows = 5, columns = 6, all = planes * rows * columns };

/// With two dimensions, only the first plane takes part.
static void round_trip(int dimensions) {
  static const size_t whole[] = {planes, rows, columns}, part[] = {2, 3, 4};
  static const size_t corners[][3] = {{1, 2, 0}, {0, 1, 2}, {2, 0, 1}, {1, 1, 1}};
  const int skipped = 3 - dimensions, host = omp_get_initial_device();
  int source[all], result[all];
  for (int i = 0; i < all; i++)
    source[i] = i, result[i] = -1;
  EXPECT(host > 0);
  void *stops[] = {source, omp_target_alloc(sizeof source, 0), omp_target_alloc(sizeof source, 0),
                   result};
  const int devices[] = {host, 0, 0, host};
  for (int to = 1; to < 4; to++)
    EXPECT(omp_target_memcpy_rect(stops[to], stops[to - 1], sizeof(int), dimensions, part + skipped,
                                  corners[to] + skipped, corners[to - 1] + skipped, whole + skipped,
                                  whole + skipped, devices[to], devices[to - 1]) == 0);
  for (int i = 0; i < all; i++) {
    const int plane = i / (rows * columns), row = i / columns % rows, column = i % columns;
    const int inside = (skipped ? plane == 0 : plane >= 1 && plane < 3) && row >= 1 && row < 4 &&
                       column >= 1 && column < 5;
    EXPECT_EQUAL(result[i], inside ? i + columns - 1 : -1);
  }
}

int main(void) {
  round_trip(2);
  round_trip(3);
}
