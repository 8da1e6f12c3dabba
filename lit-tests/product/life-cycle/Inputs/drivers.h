/// The program's own calls to the vendor's driver, as a library beside OpenMP would make them.
#pragma once

#include "check.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

/// `gangway run --simulate` puts its vendor's folder on the library path.
static inline int is_cuda(void) { return strstr(getenv("LD_LIBRARY_PATH"), "simulator/cuda") != 0; }

static inline void *driver_function(const char *name) {
  static void *driver;
  if (driver == NULL)
    driver = dlopen(is_cuda() ? "libcuda.so.1" : "libhsa-runtime64.so.1", RTLD_NOW);
  EXPECT(driver != NULL);
  void *function = dlsym(driver, name);
  EXPECT(function != NULL);
  return function;
}

/// Calls `name`, whose parameters have the `types` in brackets, and expects success.
#define DRIVER(name, types, ...)                                                                   \
  EXPECT_EQUAL(((int(*) types)driver_function(#name))(__VA_ARGS__), 0)
