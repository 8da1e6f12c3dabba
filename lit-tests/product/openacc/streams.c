// A program's own CUDA calls share the context and the streams of OpenACC, on either of two devices.
// RUN: %compile -fno-openmp -fopenacc
// RUN: %run --devices 2 -- %t && %run --devices 2 --plain -- %t

#include "Inputs/acc-check.h"

#include <dlfcn.h>

#define DRIVER(name, parameters, ...)                                                              \
  EXPECT(((int(*) parameters)dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))(__VA_ARGS__) == 0)

static unsigned char bytes[16];

static void fill(void *stream, int value) {
  DRIVER(cuMemsetD8Async, (void *, unsigned char, size_t, void *), acc_deviceptr(bytes), value,
         sizeof bytes, stream);
}

// NOLINTNEXTLINE(misc-unused-parameters): the linter skips OpenACC's directives
static void add_one(int queue) {
#pragma acc serial present(bytes) async(queue)
  bytes[0] += ON_DEVICE;
}

static int first_byte(void) {
#pragma acc update self(bytes)
  return bytes[0];
}

int main(void) {
  for (int device = 0; device < 2; device++) {
    acc_set_device_num(device, acc_device_nvidia);
    void *context = NULL;
    DRIVER(cuCtxGetCurrent, (void **), &context);
    EXPECT(context != NULL && context == acc_get_current_cuda_context());
    EXPECT(*(int *)acc_get_current_cuda_device() == device);

#pragma acc data copyin(bytes)
    {
      add_one(1);
      fill(acc_get_cuda_stream(1), 10);
      add_one(1);
      EXPECT(first_byte() == 11);

      void *own = NULL;
      DRIVER(cuStreamCreate, (void **, unsigned), &own, 1);
      EXPECT(acc_set_cuda_stream(2, own) == 1 && acc_get_cuda_stream(2) == own);
      fill(own, 20);
      acc_wait_async(2, 1);
      add_one(1);
      acc_wait(1);
      EXPECT(first_byte() == 21);
    }
  }
}
