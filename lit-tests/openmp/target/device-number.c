// Device code knows the number of its device.
// On the x86-64 device, `omp_get_device_num` is libomp's, which answers for the host.
// XFAIL: host
// FAILS-WITH: number is 4, not 0
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  EXPECT(omp_get_num_devices() > 0);
  EXPECT_EQUAL(omp_get_initial_device(), omp_get_num_devices());
  int number = -1;
#pragma omp target map(from : number)
  {
    require_device();
    number = omp_get_device_num();
  }
  EXPECT_EQUAL(number, omp_get_default_device());
}
