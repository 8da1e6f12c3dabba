/// Plays a CUDA library, with the driver's own calls.
#pragma once

#include "check.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

/// Calls `name`, whose parameters have the `types` in brackets, and expects success.
#define CUDA(name, types, ...)                                                                     \
  EXPECT_EQUAL(((int(*) types)dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))(__VA_ARGS__), 0)

enum { blocking, non_blocking };
#define PER_THREAD_STREAM ((void *)2)

static inline void *new_stream(unsigned kind) {
  void *stream = NULL;
  CUDA(cuStreamCreate, (void **, unsigned), &stream, kind);
  return stream;
}

static inline void queue_fill(void *stream, void *device_address, char value, size_t bytes) {
  CUDA(cuMemsetD8Async, (void *, char, size_t, void *), device_address, value, bytes, stream);
}

static inline int current_gpu(void) {
  int gpu = -1;
  CUDA(cuCtxGetDevice, (int *), &gpu);
  return gpu;
}

static inline void *current_context(void) {
  void *context = NULL;
  CUDA(cuCtxGetCurrent, (void **), &context);
  return context;
}

/// As `cudaSetDevice` does.
static inline void use_gpu(int gpu) {
  void *context = NULL;
  CUDA(cuInit, (unsigned), 0);
  CUDA(cuDevicePrimaryCtxRetain, (void **, int), &context, gpu);
  CUDA(cuCtxSetCurrent, (void *), context);
}

static inline void *use_new_context(int gpu) {
  void *context = NULL;
  CUDA(cuInit, (unsigned), 0);
  CUDA(cuCtxCreate_v2, (void **, unsigned, int), &context, 0, gpu);
  return context;
}

static inline size_t free_bytes(void) {
  size_t available = 0;
  size_t total = 0;
  CUDA(cuMemGetInfo_v2, (size_t *, size_t *), &available, &total);
  return available;
}
