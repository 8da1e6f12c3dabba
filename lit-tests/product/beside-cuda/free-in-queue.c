// Memory that an OpenACC queue gives back is not used again while a library may be working on it.
// RUN: %compile -fno-openmp -fopenacc
// RUN: %run -- %t

#include "Inputs/library.h"

#include <openacc.h>

int main(void) {
  static char first[1024], second[1024];
  acc_init(acc_device_nvidia);
  void *stream = new_stream(non_blocking);
  // More rounds than there is room for in the quarantine.
  for (char round = 1; round < 80; round++) {
    queue_fill(stream, acc_create(first, sizeof first), 0x55, sizeof first);
    acc_copyout_async(first, sizeof first, 1);
    acc_wait(1);
    second[0] = round;
    acc_copyin(second, sizeof second);
    CUDA(cuStreamSynchronize, (void *), stream);
    acc_copyout_async(second, sizeof second, 1);
    acc_wait(1);
    EXPECT_EQUAL(second[0], round);
  }
}
