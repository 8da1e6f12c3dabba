// Calls the CUDA driver without its toolkit.
#pragma once

#include "serve.h"

typedef unsigned long long DevicePointer;

static void *driver_function(const char *name) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  void *function = driver ? dlsym(driver, name) : NULL;
  if (!function)
    fail(dlerror());
  return function;
}

static void check_call(const char *name, int code) {
  if (code != 0) {
    fprintf(stderr, "benchmark: %s returned %d\n", name, code);
    exit(1);
  }
}

/// Each use looks its function up once.
#define DRIVER(name, parameters, ...)                                                              \
  do {                                                                                             \
    static void *function;                                                                         \
    if (!function)                                                                                 \
      function = driver_function(#name);                                                           \
    check_call(#name, ((int(*) parameters)function)(__VA_ARGS__));                                 \
  } while (0)

/// In the current context, which every runtime leaves on a thread that has run a region.
static void *allocate_pinned(size_t bytes) {
  enum { portable = 1 };
  void *block = NULL;
  DRIVER(cuMemHostAlloc, (void **, size_t, unsigned), &block, bytes, portable);
  return block;
}
