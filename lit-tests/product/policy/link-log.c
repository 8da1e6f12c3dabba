// A link that fails with a log has found fault with the code, whatever its result says. This file is
// a driver in front of the software one, which leaves such a log.
// RUN: cp %{build}/lib/gangway/simulator/cuda/libcuda.so.1 libinner.so && patchelf --set-soname libinner.so libinner.so
// RUN: gcc -shared -fPIC %s -o libcuda.so.1 -Wl,--no-as-needed -L. -linner
// RUN: %{cc} -O2 %S/Inputs/workloads.c -o %t %{flags}
// RUN: GANGWAY_CACHE_DIR=off %expect host+warning 'log: undefined symbol' 'cure: .*rebuild' \
// RUN:   -- %run --fault cuLinkComplete:999 -- sh -c 'LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH exec %t regions'

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

enum { error_log_buffer = 5 };

int cuLinkCreate_v2(unsigned count, const int *options, void **values, void **state) {
  __typeof__(cuLinkCreate_v2) *create = dlsym(RTLD_NEXT, "cuLinkCreate_v2");
  const int result = create(count, options, values, state);
  for (unsigned index = 0; index < count; index++)
    if (options[index] == error_log_buffer)
      snprintf(values[index], 32, "undefined symbol");
  return result;
}
