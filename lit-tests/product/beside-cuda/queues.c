// OpenACC's queues wait for no more than under GCC's plugin, keep their order on a pinned stack, and
// may be gone with a reset when the program ends.
// RUN: %compile -fno-openmp -fopenacc
// RUN: timeout 60 %{run-stock} -- %t && timeout 60 %run -- %t && timeout 60 %run -- %t shutdown

#include "Inputs/library.h"

#include <openacc.h>

static void free_beside_running_queue(void) {
  enum { blocks = 40 };
  static char data[blocks][256];
  volatile int *flag = NULL;
  CUDA(cuMemAllocHost_v2, (volatile int **, size_t), &flag, sizeof *flag);
  *flag = 0;
  for (int block = 0; block < blocks; block++)
    acc_create(data[block], sizeof data[block]);
#pragma acc serial deviceptr(flag) async(2)
  while (*flag == 0) {
  }
  for (int block = 0; block < blocks; block++)
    acc_delete_async(data[block], sizeof data[block], 1);
  acc_wait(1);
  EXPECT(!acc_async_test(2));
  *flag = 1;
  acc_wait_all();
}

static void update_beside_non_blocking_stream(void) {
  static int words[2];
  acc_copyin(words, sizeof words);
  // GCC's plugin may return before an upload has arrived, and the stream below would not follow it.
  CUDA(cuStreamSynchronize, (void *), NULL);
  acc_set_cuda_stream(3, new_stream(non_blocking));
#pragma acc serial present(words) async(3)
  {
    while (*(volatile int *)words == 0) {
    }
    words[1] = acc_on_device(acc_device_nvidia);
  }
  words[0] = 1;
  acc_update_device(words, sizeof *words);
  acc_wait(3);
  acc_copyout(words, sizeof words);
  EXPECT_EQUAL(words[1], 1);
}

static void pass_through_pinned_stack(void) {
  _Alignas(4096) char stack[128 << 10] = {0};
  CUDA(cuMemHostRegister_v2, (void *, size_t, unsigned), stack, sizeof stack, 0);
  char *first = acc_malloc(sizeof stack), *second = acc_malloc(1), seen = 0;
  queue_fill(acc_get_cuda_stream(1), first, 7, sizeof stack);
  acc_memcpy_from_device_async(stack, first, sizeof stack, 1);
  acc_memcpy_to_device_async(second, stack, 1, 1);
  acc_wait(1);
  acc_memcpy_from_device(&seen, second, 1);
  EXPECT_EQUAL(seen, 7);
  CUDA(cuMemHostUnregister, (void *), stack);
}

int main(int count, char **arguments) {
  (void)arguments;
  acc_init(acc_device_nvidia);
  free_beside_running_queue();
  update_beside_non_blocking_stream();
  pass_through_pinned_stack();
  CUDA(cuDevicePrimaryCtxReset_v2, (int), 0);
  if (count > 1)
    acc_shutdown(acc_device_nvidia);
}
