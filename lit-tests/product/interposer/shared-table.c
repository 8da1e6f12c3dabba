// Two threads map one table. One runs a region, and the other gives the table's device address to a
// library, whose copy has no order with that region's upload.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: OMP_WAIT_POLICY=passive %expect device -- %run -- %t

#include "../life-cycle/Inputs/drivers.h"
#include "../policy/Inputs/answer.h"

enum { rounds = 2000, length = 64, non_blocking = 1 };
static int tables[rounds][length];

static int read_through_library(int *address) {
  static void *stream;
  int value = 0;
  if (!is_cuda()) {
    DRIVER(hsa_memory_copy, (void *, void *, size_t), &value, address, sizeof value);
    return value;
  }
  if (stream == NULL)
    DRIVER(cuStreamCreate, (void **, unsigned), &stream, non_blocking);
  DRIVER(cuMemcpyDtoHAsync_v2, (void *, void *, size_t, void *), &value, address, sizeof value,
         stream);
  DRIVER(cuStreamSynchronize, (void *), stream);
  return value;
}

int main(void) {
  int places = 0;
#pragma omp parallel num_threads(2) reduction(| : places)
  for (int round = 0; round < rounds; round++) {
    int *table = tables[round];
    int seen = 0;
#pragma omp single
    table[5] = round + 1;
    // The first round makes the GPU current in both threads.
    if (omp_get_thread_num() == 0 || round == 0) {
      int where = 0;
#pragma omp target map(to : table[0 : length]) map(from : seen, where)
      {
        seen = table[5];
        where = place();
      }
      places |= where;
    } else {
#pragma omp target data map(to : table[0 : length]) use_device_ptr(table)
      seen = read_through_library(table + 5);
    }
    CHECK(seen, round + 1);
  }
  return finish(places);
}
