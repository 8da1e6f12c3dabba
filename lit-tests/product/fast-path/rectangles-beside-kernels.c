// A rectangle does not wait for another thread's kernel: these end only when one has arrived.
// COMPILERS: clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: %run --devices 2 -- timeout 60 %t
// Nor do its rows, where the driver has no room for the whole.
// RUN: %if cuda %{ %run --devices 2 --fault cuMemcpy3DAsync:OUT_OF_MEMORY -- timeout 60 %t %} %else %{ true %}

#include "check.h"

static void copy_column(int *to, const int *from, int to_device, int from_device) {
  static const size_t whole[] = {2, 2}, column[] = {2, 1}, origin[] = {0, 0};
  EXPECT_EQUAL(omp_target_memcpy_rect(to, from, sizeof *to, 2, column, origin, origin, whole, whole,
                                      to_device, from_device),
               0);
}

int main(void) {
  const int host = omp_get_initial_device();
  const int zeros[4] = {0}, answer[4] = {1, 0, 42, 0};
  int *cells = omp_target_alloc(sizeof zeros, 0);
  const int devices[] = {host, 0, 1};
  for (int turn = 0; turn < 3; turn++) {
    int *source = omp_target_alloc(sizeof answer, devices[turn]);
    omp_target_memcpy(source, answer, sizeof answer, 0, 0, devices[turn], host);
    omp_target_memcpy(cells, zeros, sizeof zeros, 0, 0, 0, host);
    int seen = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp target device(0) is_device_ptr(cells) map(from : seen)
      {
        require_device();
        __atomic_store_n(&cells[0], -1, __ATOMIC_RELAXED);
        while ((seen = __atomic_load_n(&cells[2], __ATOMIC_RELAXED)) == 0) {
        }
      }
    } else {
      for (int now[4] = {0}; now[0] == 0;)
        copy_column(now, cells, host, 0);
      copy_column(cells, source, 0, devices[turn]);
    }
    EXPECT_EQUAL(seen, 42);
  }
}
