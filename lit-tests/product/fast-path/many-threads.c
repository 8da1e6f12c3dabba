// Threads that wait for their turn on the device are woken once, and not by every kernel that ends.
// RUN: %compile
// RUN: %run --kernel-time 200us -- %t count
// RUN: %run -- %t

#include "check.h"

#include <sys/resource.h>

enum { threads = 192, regions = 5 };

int main(int count, char **arguments) {
  (void)arguments;
  const int kernels_are_skipped = count > 1;
  EXPECT_EQUAL(omp_get_num_devices(), 1);
#pragma omp parallel num_threads(threads)
  for (int region = 0; region < regions; region++) {
    int value = region;
#pragma omp target map(tofrom : value)
    {
      require_device();
      value++;
    }
    EXPECT(kernels_are_skipped || value == region + 1);
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%ld sleeps for each region\n", usage.ru_nvcsw / threads / regions);
  EXPECT(usage.ru_nvcsw < 25L * threads * regions);
}
