// OpenACC's choice of a device is CUDA's too, and asking about another device does not change it.
// RUN: %compile -fno-openmp -fopenacc
// RUN: %run --devices 3 -- %t

#include "Inputs/library.h"

#include <openacc.h>

int main(void) {
  use_gpu(0);
  for (int device = 2; device >= 0; device--) {
    acc_set_device_num(device, acc_device_nvidia);
    EXPECT_EQUAL(current_gpu(), device);
    int is_on_gpu = 0;
#pragma acc serial copyout(is_on_gpu)
    is_on_gpu = acc_on_device(acc_device_nvidia);
    EXPECT(is_on_gpu);
    EXPECT(acc_get_property(2, acc_device_nvidia, acc_property_free_memory) > 0);
    EXPECT_EQUAL(current_gpu(), device);
  }
}
