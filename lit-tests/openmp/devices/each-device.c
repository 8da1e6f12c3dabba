// Every device has its own number, globals and mapped data.
// On the x86-64 device, `omp_get_device_num` is libomp's, which answers for the host.
// XFAIL: host
// FAILS-WITH: mapped is 3104, not 3103
// RUN: %compile
// RUN: %run %{several-devices} -- %t

#include "check.h"

int global = 100;
#pragma omp declare target to(global)

int main(void) {
  int devices = omp_get_num_devices(), mapped;
  const char *simulated = getenv("GANGWAY_SIM_DEVICES");
  EXPECT(simulated ? devices == atoi(simulated) : devices > 0);
  for (int device = 0; device < devices; device++) {
    mapped = 1000 * device;
#pragma omp target enter data device(device) map(to : mapped)
#pragma omp target device(device)
    {
      require_device();
      global += omp_get_device_num();
    }
  }
  for (int device = devices - 1; device >= 0; device--) {
    omp_set_default_device(device);
#pragma omp target map(alloc : mapped)
    {
      require_device();
      mapped += global;
    }
#pragma omp target exit data map(from : mapped)
    EXPECT_EQUAL(mapped, 1001 * device + 100);
  }
}
