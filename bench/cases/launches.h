// The driver calls of the hand-written cases. All their work goes to one stream.
#pragma once

#include "driver.h"

static void *stream;

static void *load_module(const void *image) {
  void *module = NULL;
  DRIVER(cuModuleLoadData, (void **, const void *), &module, image);
  return module;
}

struct Launch {
  void *kernel;
  unsigned blocks, x, y, shared_bytes;
  void *parameters[4];
};

static void *kernel_of(void *module, const char *name) {
  void *kernel = NULL;
  DRIVER(cuModuleGetFunction, (void **, void *, const char *), &kernel, module, name);
  return kernel;
}

static void launch(struct Launch *what) {
  DRIVER(cuLaunchKernel,
         (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
          void **, void **),
         what->kernel, what->blocks, 1, 1, what->x, what->y, 1, what->shared_bytes, stream,
         what->parameters[0] ? what->parameters : NULL, NULL);
}

static void wait_for_stream(void) { DRIVER(cuStreamSynchronize, (void *), stream); }

static void copy_to_device(DevicePointer to, const void *from, size_t bytes) {
  DRIVER(cuMemcpyHtoDAsync_v2, (DevicePointer, const void *, size_t, void *), to, from, bytes,
         stream);
}

static void copy_to_host(void *to, DevicePointer from, size_t bytes) {
  DRIVER(cuMemcpyDtoHAsync_v2, (void *, DevicePointer, size_t, void *), to, from, bytes, stream);
}

static DevicePointer allocate_on_device(size_t bytes) {
  DevicePointer block = 0;
  DRIVER(cuMemAlloc_v2, (DevicePointer *, size_t), &block, bytes);
  return block;
}

static void free_on_device(DevicePointer block) { DRIVER(cuMemFree_v2, (DevicePointer), block); }
