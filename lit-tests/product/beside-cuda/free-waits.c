// The stock runtimes free with cuMemFree, which waits for all streams. So a library may still be
// working on a block when it is freed, and that work has ended afterwards.
// COMPILERS: gcc, clang
// RUN: %compile
// RUN: %run -- %t && %run --plain -- %t

#include "Inputs/library.h"

// LLVM's runtime keeps smaller blocks for itself, and does not wait for them.
enum { bytes = 16 << 10 };

static char first_byte(void *block) {
  char value = 0;
  EXPECT_EQUAL(omp_target_memcpy(&value, block, 1, 0, 0, omp_get_initial_device(), 0), 0);
  return value;
}

int main(void) {
  EXPECT_EQUAL(omp_get_num_devices(), 1);
  void *result = omp_target_alloc(1, 0);
  void *stream = new_stream(non_blocking);
  for (char round = 1; round < 5; round++) {
    void *block = omp_target_alloc(bytes, 0);
    queue_fill(stream, block, 0x55, bytes);
    queue_fill(stream, result, round, 1);
    omp_target_free(block, 0);
    void *next = omp_target_alloc(bytes, 0);
    EXPECT_EQUAL(omp_target_memcpy(next, &round, 1, 0, 0, 0, omp_get_initial_device()), 0);
    EXPECT_EQUAL(first_byte(result), round);
    CUDA(cuStreamSynchronize, (void *), stream);
    EXPECT_EQUAL(first_byte(next), round);
    omp_target_free(next, 0);

    static char work[bytes];
    char *address = work;
#pragma omp target data map(alloc : address[0 : bytes]) use_device_ptr(address)
    queue_fill(stream, address, 0x55, bytes);
    work[0] = round;
#pragma omp target data map(tofrom : work)
    CUDA(cuStreamSynchronize, (void *), stream);
    EXPECT_EQUAL(work[0], round);
  }
}
