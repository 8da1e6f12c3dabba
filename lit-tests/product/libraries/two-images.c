// Two images that both hold GCC's device ICVs. From version 13, libgomp fails with "Duplicate node"
// and hangs if a plugin reports that variable for both, as GCC's own plugin does.
// VENDORS: cuda, hsa
// RUN: %{cc} -O2 -DLIBRARY -I %{headers} %s -o libnumber.so %{flags} -shared -fPIC
// RUN: %compile -L. -lnumber -Wl,-rpath,'$ORIGIN'
// RUN: timeout 60 %run --devices 2 -- %t

#include "check.h"

static int number_of(int device) {
  int number = -1;
#pragma omp target device(device) map(from : number)
  {
    require_device();
    number = omp_get_device_num();
  }
  return number;
}

#ifdef LIBRARY
int number_in_library(int device) { return number_of(device); }
#else
int number_in_library(int device);

int main(void) {
  for (int device = 0; device < 2; device++) {
    EXPECT_EQUAL(number_of(device), device);
    EXPECT_EQUAL(number_in_library(device), device);
  }
}
#endif
