// A box goes to a GPU, within it, to another GPU and back. On CUDA each step is one call.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run --devices 2 -- %t
// RUN: grep -x 'bytes_between_devices 96' counts
// RUN: %if cuda %{ awk '/^cuMemcpy3D/ { all += $2 } END { exit all != 4 }' counts && grep -x 'cuMemcpy3DPeerAsync 1' counts %} %else %{ true %}
// RUN: %run --devices 2 --plain -- %t
// If the driver refuses a pitch, the rows are copied one by one.
// RUN: %if cuda %{ %run --devices 2 --fault=cuMemcpy3D{,Async,PeerAsync}:INVALID_VALUE -- %t %} %else %{ true %}

#include "check.h"

enum { planes = 4, rows = 5, columns = 6, all = planes * rows * columns };

int main(void) {
  static const size_t whole[] = {planes, rows, columns}, part[] = {2, 3, 4};
  static const size_t corners[][3] = {{1, 2, 0}, {0, 1, 2}, {2, 0, 1}, {0, 2, 2}, {1, 1, 1}};
  int source[all], result[all];
  for (int i = 0; i < all; i++)
    source[i] = i, result[i] = -1;
  const int host = omp_get_initial_device();
  EXPECT_EQUAL(host, 2);
  const int devices[] = {host, 0, 0, 1, host};
  void *stops[] = {source, omp_target_alloc(sizeof source, 0), omp_target_alloc(sizeof source, 0),
                   omp_target_alloc(sizeof source, 1), result};
  for (int to = 1; to < 5; to++)
    EXPECT(omp_target_memcpy_rect(stops[to], stops[to - 1], sizeof(int), 3, part, corners[to],
                                  corners[to - 1], whole, whole, devices[to],
                                  devices[to - 1]) == 0);
  for (int i = 0; i < all; i++) {
    const int plane = i / (rows * columns), row = i / columns % rows, column = i % columns;
    const int inside = plane >= 1 && plane < 3 && row >= 1 && row < 4 && column >= 1 && column < 5;
    EXPECT_EQUAL(result[i], inside ? i + columns - 1 : -1);
  }
}
