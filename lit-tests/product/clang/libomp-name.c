// ROCm and conda-forge call their libomp `libomp.so`. A library that is opened as Python opens it
// keeps that out of the global scope, where libgomp has the same names. Its default device counts.
// COMPILERS: clang
// VENDORS: host
// RUN: %compile -DLIBRARY -shared -fPIC -o library.so
// RUN: libomp=$(%run -- ldd library.so | awk '$1 == "libomp.so.5" { print $3 }')
// RUN: sed 's/libomp\.so\.5/libomp.so\x00\x00/g' $libomp > libomp.so
// RUN: sed 's/libomp\.so\.5/libomp.so\x00\x00/g' library.so > renamed.so
// RUN: %{cc} %s -o %t
// RUN: %run -- %t

#ifdef LIBRARY
#include "check.h"

int maps_on_default_device(void) {
  int value = 0;
  omp_set_default_device(1);
#pragma omp target enter data map(to : value)
#pragma omp target
  require_device();
  return omp_target_is_present(&value, 1);
}
#else
#include <dlfcn.h>

int main(void) {
  dlopen("libgomp.so.1", RTLD_NOW | RTLD_GLOBAL);
  dlopen("./libomp.so", RTLD_NOW | RTLD_LOCAL);
  void *library = dlopen("./renamed.so", RTLD_NOW | RTLD_LOCAL);
  return !((int (*)(void))dlsym(library, "maps_on_default_device"))();
}
#endif
