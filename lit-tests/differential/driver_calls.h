/// How the foreign libraries call their vendor's driver. An error ends the process.
#pragma once

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static inline void *function_in(const char *file, const char *name) {
  void *driver = dlopen(file, RTLD_NOW);
  void *found = driver ? dlsym(driver, name) : NULL;
  if (!found) {
    fprintf(stderr, "the library: %s\n", dlerror());
    _Exit(1);
  }
  return found;
}

static inline void require(const char *name, long status) {
  if (status != 0) {
    fprintf(stderr, "the library: %s gave %ld\n", name, status);
    _Exit(1);
  }
}
