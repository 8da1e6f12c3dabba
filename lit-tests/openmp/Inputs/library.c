// A shared library with an image of its own. It uses neither teams nor `require_device`, which
// would link GCC's device ICVs: from version 13, GCC's own plugin hangs when two images hold those.

#include "check.h"

static int factor = 1;
#pragma omp declare target to(factor)

/// Multiplies by 2 on the first call, by 3 on the next, and so on. Returns the factor.
int scale(int *values, int length) {
  int used = 0;
#pragma omp target map(tofrom : values[0 : length]) map(from : used)
  {
    used = ++factor;
#pragma omp parallel for
    for (int i = 0; i < length; i++)
      values[i] *= factor;
  }
  EXPECT_EQUAL(factor, 1); // on the host, so the region ran on the device
  return used;
}
