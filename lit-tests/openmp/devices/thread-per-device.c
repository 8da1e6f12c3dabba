// Host threads drive the devices at once, and move from one device to the next.
// On the x86-64 device, `omp_get_device_num` is libomp's, which answers for the host.
// XFAIL: host
// FAILS-WITH: number is 4, not [0-3]
// LLVM 16's runtime lets two kernels run a reduction in the same variables of their image.
// STOCK-UNSUPPORTED: clang16 && !host
// RUN: %compile
// RUN: %run %{several-devices} -- %t

#include "check.h"

int main(void) {
  int devices = omp_get_num_devices();
  EXPECT(devices > 0);
#pragma omp parallel for num_threads(3)
  for (int part = 0; part < 9; part++) {
    int device = part % devices, number = -1;
    long sum = 0;
#pragma omp target teams distribute parallel for device(device) reduction(+ : sum)                 \
    reduction(max : number)
    for (int i = 100 * part; i < 100 * (part + 1); i++) {
      require_device();
      sum += i;
      number = omp_get_device_num();
    }
    EXPECT_EQUAL(sum, 10000 * part + 4950);
    EXPECT_EQUAL(number, device);
  }
}
